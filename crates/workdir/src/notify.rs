//! Running the command of the `notify` setting. It has no shell and no arguments but the user's own,
//! and gets its event on its standard input. Each runs on a thread, so none can hold up the work.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::path::{self, Path};
use std::process::{Command, Stdio};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use minim_job::{Event, Report, Timer};
use serde_json::{Value, json};

use crate::WorkDir;

/// Low bit levels yield factors faster than they can be mailed, so any more than this wait their turn.
const MAX_AT_ONCE: usize = 8;

/// How long a run that is ending waits. systemd and Slurm kill whatever it leaves behind.
const LAST_WAIT: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// A run's notify commands that have not yet ended.
#[derive(Default)]
pub struct Notifier {
    waiting: VecDeque<Call>,
    running: Vec<JoinHandle<Result<(), String>>>,
}

struct Call {
    command: Command,
    input: String,
}

impl Notifier {
    /// Gives the object `event` to the command of `folder`, if it has one. An urgent one waits for no other.
    pub fn send(&mut self, folder: &WorkDir, mut event: Value, is_urgent: bool) {
        let Some([program, arguments @ ..]) = folder.settings.notify.as_deref() else { return };
        let place = folder.path.join(".");
        let place = path::absolute(&place).unwrap_or(place);
        // Systems differ on where they look for a relative path, when the working folder is another.
        let is_path = Path::new(program).components().count() > 1;
        let mut command = Command::new(if is_path { place.join(program) } else { program.into() });
        // Our own output may be a pipe, whose reader would wait for the command too.
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        command.args(arguments).current_dir(&place);
        event["folder"] = json!(place.to_string_lossy());
        event["host"] = json!(minim_os::host_name());
        let call = Call { command, input: format!("{event}\n") };
        if is_urgent || self.running.len() < MAX_AT_ONCE {
            self.running.push(call.start());
        } else {
            self.waiting.push_back(call);
        }
    }

    /// Warns of the commands that have failed, and starts those whose turn has come.
    pub fn poll(&mut self, report: Report) {
        for ended in self.running.extract_if(.., |thread| thread.is_finished()) {
            if let Ok(Err(warning)) = ended.join() {
                report(Event::Warning(warning.clone()).once(warning));
            }
        }
        while self.running.len() < MAX_AT_ONCE
            && let Some(call) = self.waiting.pop_front()
        {
            self.running.push(call.start());
        }
    }

    /// Waits a little for the commands, and leaves running any that take longer.
    pub fn close(mut self, report: Report) {
        let patience = Timer::start(LAST_WAIT);
        while !self.running.is_empty() && !patience.has_expired() {
            thread::sleep(POLL_INTERVAL);
            self.poll(report);
        }
        if !self.running.is_empty() {
            report(Event::Notice("the notify command has not ended, and is left running".into()));
        }
        if let count @ 1.. = self.waiting.len() {
            report(Event::Warning(format!("the notify command was not told of {count} factors")));
        }
    }
}

impl Call {
    fn start(mut self) -> JoinHandle<Result<(), String>> {
        thread::spawn(move || {
            self.run().map_err(|error| {
                format!("the notify command {:?} failed: {error}", self.command.get_program())
            })
        })
    }

    fn run(&mut self) -> io::Result<()> {
        let mut child = self.command.spawn()?;
        // A command need not read its input.
        drop(child.stdin.take().map(|mut stdin| stdin.write_all(self.input.as_bytes())));
        let status = child.wait()?;
        if status.success() { Ok(()) } else { Err(io::Error::other(status.to_string())) }
    }
}
