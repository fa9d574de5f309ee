//! The console on a thread of its own, so that a reader who has stopped reading holds up no work and no save.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Sender};
use std::thread;

use crate::console::Console;
use crate::recorder::Printout;

type Task = Box<dyn FnOnce(&mut Console) + Send>;

pub(crate) struct Printer {
    tasks: Sender<Task>,
    /// Whether progress is waiting to be drawn. More would only pile up behind it.
    is_drawing: Arc<AtomicBool>,
}

impl Printer {
    /// Does `work` with a printer on `console`, and then waits until all is printed.
    pub(crate) fn during<T>(console: &mut Console, work: impl FnOnce(Self) -> T) -> T {
        let (tasks, waiting) = mpsc::channel::<Task>();
        thread::scope(|scope| {
            scope.spawn(move || waiting.into_iter().for_each(|task| task(console)));
            work(Self { tasks, is_drawing: Arc::default() })
        })
    }

    pub(crate) fn queue(&self, printout: Printout) {
        let drawing = printout.is_only_progress().then(|| self.is_drawing.clone());
        if drawing.as_ref().is_none_or(|flag| !flag.swap(true, Ordering::Relaxed)) {
            drop(self.tasks.send(Box::new(move |console| {
                printout.print(console);
                drawing.inspect(|flag| flag.store(false, Ordering::Relaxed));
            })));
        }
    }

    /// Waits for `print`, which follows all that is queued. This is for between jobs.
    pub(crate) fn now<T: Send + 'static>(
        &self,
        print: impl FnOnce(&mut Console) -> T + Send + 'static,
    ) -> T {
        let (sender, printed) = mpsc::channel();
        drop(self.tasks.send(Box::new(move |console| drop(sender.send(print(console))))));
        printed.recv().expect("printing does not panic")
    }
}
