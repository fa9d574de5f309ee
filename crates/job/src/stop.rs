//! Requests to stop, from signals or from code.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// A flag that asks jobs to save and end. Its clones share it.
#[derive(Clone, Debug, Default)]
pub struct Stop {
    flag: Arc<AtomicBool>,
    /// The flag that this is a [`part`](Self::part) of.
    whole: Option<Arc<Stop>>,
}

impl Stop {
    /// A flag that Ctrl-C and other signals to stop raise.
    pub fn on_signals() -> io::Result<Self> {
        let stop = Self::default();
        minim_os::raise_on_stop_request(&stop.flag)?;
        Ok(stop)
    }

    /// A flag for one job of a run. It is raised with this one, and can be raised alone.
    pub fn part(&self) -> Self {
        Self { flag: Arc::default(), whole: Some(Arc::new(self.clone())) }
    }

    pub fn request(&self) {
        self.flag.store(true, Ordering::Relaxed);
    }

    pub fn is_requested(&self) -> bool {
        self.flag.load(Ordering::Relaxed) || self.whole.as_deref().is_some_and(Self::is_requested)
    }
}
