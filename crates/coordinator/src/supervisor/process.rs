//! One device's worker process: starting it, noticing that it hangs, and starting it again.

use std::collections::HashMap;
use std::process::Command;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use minim_job::{Blame, Stopwatch, Worker, lack_of_memory};
use minim_workdir::JobKey;

use super::message::Message;
use crate::Device;
use crate::protocol::{AssignedClasses, Order, Reply, WorkerError, WorkerSetup};

/// The wait before a restart doubles from this, with each failure in a row.
const FIRST_BACK_OFF: Duration = Duration::from_millis(250);

/// A device is retired at this many failures with no work kept between them. One job leaves a device
/// after fewer, so one bad job cannot retire it.
const MAX_FAILURES_IN_A_ROW: u32 = 6;

/// The checks take samples, so a device that fails this many in one run also errs unseen.
const MAX_WRONG_ANSWERS: u32 = 6;

/// What a worker is watched doing.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Activity {
    Testing(JobKey),
    Searching,
    /// Starting, or a trial.
    Other,
}

#[derive(Default)]
pub(super) struct Process {
    worker: Option<Worker<Order>>,
    /// Counts starts, so that a dead worker's last replies are not taken for its successor's.
    pub(super) generation: u64,
    /// The classes that it was last told to search.
    pub(super) assigned: Option<AssignedClasses>,
    stopwatch: Stopwatch,
    /// When the silence of each activity began, by the stopwatch.
    silent_since: HashMap<Activity, Duration>,
    stall_after: Duration,
    /// Each stall since work was last kept doubles that: the worker may only have been slow.
    stalls: u32,
    failures_in_a_row: u32,
    wrong_answers: u32,
    restart_at: Option<Instant>,
}

impl Process {
    pub(super) fn new(stall_after: Duration) -> Self {
        Self { stall_after, ..Self::default() }
    }

    pub(super) fn id(&self) -> Option<u32> {
        self.worker.as_ref().map(Worker::id)
    }

    pub(super) fn is_due_to_start(&self) -> bool {
        self.worker.is_none() && self.restart_at.is_none_or(|due| Instant::now() >= due)
    }

    /// Starts `command` as the worker of `device`, which is the run's `number`th.
    pub(super) fn start(
        &mut self,
        mut command: Command,
        (number, device): (usize, &Device),
        measures_profile: bool,
        inbox: Sender<Message>,
    ) -> Result<(), WorkerError> {
        let (cpus, device) = (device.cpus.clone(), device.id.clone().unwrap_or_default());
        let setup = serde_json::to_string(&WorkerSetup { device, cpus, measures_profile });
        command.arg(setup.expect("a setup is plain data")).envs(minim_gpu::environment());
        let generation = self.generation;
        let forward = move |reply: Option<Reply>| {
            drop(inbox.send(Message::Reply { device: number, generation, reply }))
        };
        let started = Worker::start(command, forward);
        self.worker = Some(started.map_err(|error| {
            WorkerError::of_device(format!("its worker cannot start: {error}"))
        })?);
        Ok(())
    }

    pub(super) fn order(&self, order: Order) {
        if let Some(worker) = &self.worker {
            worker.order(order);
        }
    }

    /// Tells it of its `assigned` classes, if they have changed.
    pub(super) fn assign(&mut self, assigned: Option<AssignedClasses>) {
        if assigned != self.assigned {
            self.order(Order::Search(assigned.clone()));
            self.assigned = assigned;
        }
    }

    pub(super) fn note_reply(&mut self, activity: Activity) {
        self.silent_since.remove(&activity);
    }

    pub(super) fn note_kept_work(&mut self) {
        (self.failures_in_a_row, self.stalls) = (0, 0);
    }

    /// Takes back a failure, which turned out to be a job's fault.
    pub(super) fn uncount_failure(&mut self) {
        self.failures_in_a_row = self.failures_in_a_row.saturating_sub(1);
    }

    /// Asks it to save and end, which must not take long.
    pub(super) fn stop(&mut self) {
        self.order(Order::Stop);
        self.stalls = 0;
    }

    /// Fails if one of its `activities` has been silent too long. Time for which the whole run was
    /// suspended does not count, so call this several times a second.
    pub(super) fn watch(&mut self, activities: &[Activity]) -> Result<(), WorkerError> {
        let activities = if self.worker.is_some() { activities } else { &[] };
        let now = self.stopwatch.elapsed();
        let since = |&activity| (activity, *self.silent_since.get(&activity).unwrap_or(&now));
        self.silent_since = activities.iter().map(since).collect();
        let limit = self.stall_after.saturating_mul(1 << self.stalls.min(3));
        if self.silent_since.values().all(|&since| now - since <= limit) {
            return Ok(());
        }
        self.stalls += 1;
        Err(WorkerError::of_device(format!("its worker stalled for {:.0} s", limit.as_secs_f64())))
    }

    /// Kills it, and says how it had ended.
    pub(super) fn end(&mut self) -> String {
        (self.generation, self.assigned, self.silent_since) =
            (self.generation + 1, None, HashMap::new());
        let status = self.worker.take().and_then(|mut worker| worker.kill());
        let Some(status) = status else { return "its worker ended".into() };
        lack_of_memory(status).unwrap_or_else(|| format!("its worker ended ({status})"))
    }

    /// Counts a failure, and returns the wait before its restart, or `None` to retire it.
    pub(super) fn count_failure(&mut self, blame: Blame) -> Option<Duration> {
        let back_off = FIRST_BACK_OFF * (1 << self.failures_in_a_row);
        self.failures_in_a_row += 1;
        self.wrong_answers += u32::from(blame == Blame::WrongAnswer);
        self.restart_at = Some(Instant::now() + back_off);
        (self.failures_in_a_row < MAX_FAILURES_IN_A_ROW && self.wrong_answers < MAX_WRONG_ANSWERS)
            .then_some(back_off)
    }
}
