//! What a job has to say while it runs. How it is shown is not the job's business.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Where a job sends its events.
pub type Report<'a> = &'a mut dyn FnMut(Event);

/// Something that the user may want to know.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    /// A job, or one of its stages, has its device. Under `minim run`, a search has "the workers".
    Started {
        device: String,
    },
    Progress(Progress),
    /// Something in the ordinary course of work.
    Notice(String),
    /// Something went wrong, and the job goes on.
    Warning(String),
    /// Nothing is new, but the job has not hung.
    Heartbeat,
}

/// A job's position and speed, in its own steps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// The steps behind it.
    pub done: u64,
    /// The step at which this run will end.
    pub goal: u64,
    pub step_time: Duration,
    /// The largest round-off of this run, for jobs that have one.
    pub roundoff: Option<f64>,
    /// The recent speed of a job whose steps are classes of candidates.
    pub ghz_days_per_day: Option<f64>,
    /// The errors that have been caught and undone. The first release did not store this field.
    #[serde(default)]
    pub errors: u32,
}

impl Progress {
    /// The time to the goal at the recent speed.
    pub fn time_left(&self) -> Duration {
        self.step_time.mul_f64(self.goal.saturating_sub(self.done) as f64)
    }
}
