//! A run's side of `minim stop` and `--run-for`. A thread of its own watches for both and raises the
//! same flags as a signal, so they reach the run wherever that would, as in a wait for a lock or in tuning.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use minim_job::{Event, Report, Stop, Timer};
use minim_mersenne::Exponent;
use minim_os::FileId;

use crate::mailbox::{self, Mailbox, STOP, STOP_AFTER_JOB};
use crate::{Settings, WorkDir};

const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// What makes a run known in its folders, and stops it or its jobs when that is asked.
pub struct Control {
    state: Arc<Shared>,
}

/// A job that `minim stop --job` can reach, for as long as this value lives.
pub struct JobInHand {
    /// Raised for this job alone, or with the run's.
    pub stop: Stop,
    name: String,
    state: Arc<Shared>,
}

struct Shared(Mutex<State>);

#[derive(Default)]
struct State {
    stop: Stop,
    budget: Option<Timer>,
    mailboxes: HashMap<Option<FileId>, Mailbox>,
    /// By the names of their files.
    jobs: HashMap<String, ShownJob>,
    jobs_taken: u64,
    is_finishing: bool,
    /// Why this has raised `stop`.
    reason: Option<&'static str>,
}

struct ShownJob {
    stop: Stop,
    file: Option<PathBuf>,
    is_dropped: bool,
}

impl Control {
    /// Makes the run that `stop` ends known in each of `folders`. One that refuses is only a warning.
    pub fn open<'a>(
        folders: impl Iterator<Item = &'a WorkDir> + Clone,
        stop: &Stop,
        report: Report,
    ) -> Self {
        let budget = Settings::of_run(folders.clone().map(|folder| &folder.settings)).run_for;
        let budget = budget.map(|time| Timer::start(time.into()));
        let mut state = State { stop: stop.clone(), budget, ..State::default() };
        for folder in folders {
            if state.mailboxes.contains_key(&id(folder)) {
                continue;
            }
            match Mailbox::open(&folder.path) {
                Ok(mailbox) => drop(state.mailboxes.insert(id(folder), mailbox)),
                Err(error) => {
                    report(Event::Warning(format!("`minim stop` will not find this run: {error}")))
                }
            }
        }
        let state = Arc::new(Shared(Mutex::new(state)));
        let watched = Arc::downgrade(&state);
        thread::spawn(move || {
            while watched.upgrade().map(|state| state.lock().poll()).is_some() {
                thread::sleep(POLL_INTERVAL);
            }
        });
        Self { state }
    }

    /// Whether the run is to begin no more jobs.
    pub fn is_finishing(&self) -> bool {
        self.state.lock().is_finishing
    }

    /// Whether the run may begin a job, by the requests as they stand this moment.
    pub fn may_begin(&self) -> bool {
        let mut state = self.state.lock();
        state.poll();
        !state.is_finishing && !state.stop.is_requested()
    }

    /// Shows, in its `folder`, that the run has a job of `exponent`.
    pub fn take(&self, folder: &WorkDir, exponent: Exponent) -> JobInHand {
        let mut state = self.state.lock();
        state.jobs_taken += 1;
        let (name, stop) = (mailbox::job_name(exponent, state.jobs_taken), state.stop.part());
        let file = state.mailboxes.get(&id(folder)).map(|mailbox| mailbox.path.join(&name));
        // A disk that refuses this will be named by the job.
        let file = file.filter(|file| File::create(file).is_ok());
        state.jobs.insert(name.clone(), ShownJob { stop: stop.clone(), file, is_dropped: false });
        JobInHand { stop, name, state: self.state.clone() }
    }

    /// Says why the run is ending, if that is its doing.
    pub fn explain(&self, report: Report) {
        let reason = self.state.lock().reason;
        reason.into_iter().for_each(|it| report(Event::Notice(format!("stopped, since {it}"))));
    }
}

impl Drop for Control {
    fn drop(&mut self) {
        // The watching thread may still have the state when the process ends.
        self.state.lock().mailboxes.clear();
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl JobInHand {
    /// Whether `minim stop --job` has asked for its end.
    pub fn is_dropped(&self) -> bool {
        self.state.lock().jobs[&self.name].is_dropped
    }
}

impl Drop for JobInHand {
    fn drop(&mut self) {
        let mut state = self.state.lock();
        drop(state.jobs.remove(&self.name).and_then(|job| job.file).map(fs::remove_file));
        state.end_if_finished();
    }
}

impl State {
    fn poll(&mut self) {
        let names: Vec<String> = self.mailboxes.values().flat_map(Mailbox::names).collect();
        let is_asked = |request: &str| names.iter().any(|name| name == request);
        for (_, job) in self.jobs.iter_mut().filter(|(name, _)| is_asked(&mailbox::stop_of(name))) {
            job.is_dropped = true;
            job.stop.request();
        }
        self.is_finishing |= is_asked(STOP_AFTER_JOB);
        if is_asked(STOP) {
            self.end("`minim stop` asked for it");
        }
        if self.budget.is_some_and(|budget| budget.has_expired()) {
            self.end("the time of `run-for` is up");
        }
        self.end_if_finished();
    }

    fn end_if_finished(&mut self) {
        if self.is_finishing && self.jobs.is_empty() {
            self.end("`minim stop --after-job` asked for it");
        }
    }

    fn end(&mut self, reason: &'static str) {
        self.reason.get_or_insert(reason);
        self.stop.request();
    }
}

/// What is the same for all the names of `folder`.
fn id(folder: &WorkDir) -> Option<FileId> {
    FileId::of(&folder.path.join("."))
}
