//! How far each job has come, learned without taking its lock or changing a file.
//!
//! A running job says so in its lock file. For any other, the names of its checkpoints tell, or the
//! headers of a peer's.

use std::collections::HashSet;
use std::time::Duration;

use minim_gimps::Work;
use minim_job::Progress;
use minim_store::file_names;
use serde::Serialize;

use crate::kinds::kind_of;
use crate::listing::{Filter, Lister};
use crate::lock_status::LockStatus;
use crate::{Error, Skipped, Source};

/// Serialised, this is the outcome of `minim status`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct FolderStatus {
    /// The jobs in order. First come those that are running with no line.
    pub jobs: Vec<JobStatus>,
    /// The lines that a run would pass over.
    pub skipped: Vec<Skipped>,
}

/// One job. Only one that is running has a speed and a time left.
#[derive(Clone, Debug, Serialize)]
pub struct JobStatus {
    #[serde(flatten)]
    pub work: Work,
    /// The work, in words.
    #[serde(skip)]
    pub title: String,
    /// The part that is done, from 0 to 1.
    pub progress: f64,
    /// Whether a run has reported on it in the last minute.
    pub running: bool,
    pub us_per_iteration: Option<f64>,
    pub ghz_days_per_day: Option<f64>,
    pub seconds_left: Option<f64>,
}

/// The status of the jobs of `sources`, and of those that run in their folders with no line.
pub fn status(sources: &[Source]) -> Result<FolderStatus, Error> {
    let (mut status, mut shown) = (FolderStatus::default(), HashSet::new());
    for source in sources {
        let reader = ProgressReader::new(source);
        let listing = Lister::new(source.clone(), Filter::default()).list()?;
        // Every file of a folder finds the jobs that have no line.
        let unlisted = reader.running().filter(|&work| {
            listing.jobs.iter().all(|job| job.work != work)
                && shown.insert((&source.folder.path, work))
        });
        let jobs: Vec<Work> = unlisted.chain(listing.jobs.iter().map(|job| job.work)).collect();
        if jobs.is_empty() {
            source.file().require()?;
        }
        status.jobs.extend(jobs.into_iter().map(|work| job_status(work, reader.read(work))));
        status.skipped.extend(listing.skipped);
        status.skipped.extend(source.refused_add_files().into_iter().map(|(path, error)| {
            let (file, reason) = (path.display().to_string(), error.to_string());
            Skipped { file, line: 1, reason, wrong: false, is_waiting: false }
        }));
    }
    Ok(status)
}

fn job_status(work: Work, JobProgress { done, live, time_left }: JobProgress) -> JobStatus {
    let test = live.filter(|live| live.ghz_days_per_day.is_none());
    JobStatus {
        work: work.plain(),
        title: kind_of(work).title(),
        progress: done,
        running: live.is_some(),
        us_per_iteration: test.map(|live| live.step_time.as_secs_f64() * 1e6),
        ghz_days_per_day: live.and_then(|live| live.ghz_days_per_day),
        seconds_left: time_left.map(|left| left.as_secs_f64()),
    }
}

#[derive(Default)]
pub(crate) struct JobProgress {
    /// The part of the whole job that is done, from 0 to 1.
    pub(crate) done: f64,
    /// Its latest report, if it is running.
    live: Option<Progress>,
    time_left: Option<Duration>,
}

/// Reads the progress of the jobs of one work file.
pub(crate) struct ProgressReader {
    /// The file as each folder that may run it sees it.
    sources: Vec<Source>,
    /// The numbers in the names of those folders' files. Most lines of a long work file have no file
    /// to their name, and cost no further look.
    numbers: HashSet<u64>,
}

impl ProgressReader {
    pub(crate) fn new(source: &Source) -> Self {
        let sources: Vec<Source> =
            [source.clone()].into_iter().chain(source.others().unwrap_or_default()).collect();
        let folders =
            sources.iter().flat_map(|it| [it.folder.checkpoints(), it.folder.path.clone()]);
        let mut numbers = HashSet::new();
        for name in folders.flat_map(|folder| file_names(&folder).unwrap_or_default()) {
            let digits = name.split(|c: char| !c.is_ascii_digit());
            numbers.extend(digits.filter_map(|number| number.parse::<u64>().ok()));
        }
        Self { sources, numbers }
    }

    /// The running jobs that were taken from this work file, or from none.
    fn running(&self) -> impl Iterator<Item = Work> {
        self.sources.iter().flat_map(|source| {
            let running =
                source.folder.checkpoint_files("lock").filter_map(|it| LockStatus::read(&it));
            let ours =
                running.filter(|it| it.file.as_ref().is_none_or(|file| file == source.name()));
            ours.filter_map(|status| status.work)
        })
    }

    pub(crate) fn read(&self, work: Work) -> JobProgress {
        if !self.numbers.contains(&work.exponent().get()) {
            return JobProgress::default();
        }
        let in_each = self.sources.iter().map(|Source { folder, .. }| {
            let saved = kind_of(work).saved_progress(folder);
            // Two ranges that begin alike share a lock.
            let status = LockStatus::read(&folder.lock_path(work));
            let status = status.filter(|status| status.work.is_none_or(|running| running == work));
            let is_whole = status.as_ref().is_some_and(|it| it.is_whole);
            let weight = if is_whole { 1.0 } else { saved.stage_weight };
            let live = status.map(|status| status.progress);
            let (steps, goal) =
                live.map_or((saved.done, saved.goal), |live| (live.done, live.goal));
            let done = weight * (steps as f64 / goal.max(1) as f64).min(1.0);
            let time_left = live.and_then(|live| {
                let whole = live.step_time.as_secs_f64() * goal as f64 / weight;
                Duration::try_from_secs_f64(whole * (1.0 - done)).ok()
            });
            JobProgress { done, live, time_left }
        });
        let rank = |progress: &JobProgress| f64::from(progress.live.is_some()) + progress.done;
        in_each.max_by(|a, b| rank(a).total_cmp(&rank(b))).unwrap_or_default()
    }
}
