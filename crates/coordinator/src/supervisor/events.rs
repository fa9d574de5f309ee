//! What a run has to show. How it is shown is not its business.

use std::collections::BTreeMap;

use minim_job::{Event, Progress};
use minim_workdir::{JobLabel, Outcome};

/// Something that the user may want to know.
#[derive(Debug)]
pub enum RunEvent {
    /// One of the run as a whole.
    Event(Event),
    /// One of a job.
    Job(Box<JobLabel>, Event),
    /// What each device is doing. It comes several times a second.
    Progress(Vec<DeviceProgress>),
    /// A job has finished, or has been stopped by a signal.
    JobEnd(JobEnd),
}

#[derive(Clone, Debug)]
pub struct DeviceProgress {
    /// Its name and model, and its state if it has no job.
    pub title: String,
    /// Its tests, and then its search.
    pub jobs: Vec<JobProgress>,
}

/// A job under one of its devices.
#[derive(Clone, Debug)]
pub struct JobProgress {
    pub title: String,
    /// Its latest report, over all its devices.
    pub progress: Option<Progress>,
    /// This device's part of the classes, in a search that has had several.
    pub part: Option<f64>,
}

#[derive(Clone, Debug)]
pub struct JobEnd {
    /// As the job's own command gives it.
    pub outcome: Outcome,
    pub file: String,
    /// The part of this run's work on it that each device did, by the device's name.
    pub devices: BTreeMap<String, f64>,
}

/// `report`, for those who know only of [`Event`]s.
pub(super) fn events_to(report: &mut dyn FnMut(RunEvent)) -> impl FnMut(Event) {
    |event| report(RunEvent::Event(event))
}
