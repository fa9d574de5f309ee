//! The jobs that are waiting in the work files. A job that another process has locked is *deferred*:
//! tried again after a delay. One that fails is *set aside*: this run gives up on it, and its line stays.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use minim_job::{Event, Report, Stop};
use minim_store::LckFile;
use serde::Serialize;

use crate::listing::{ListedJob, Lister, Listing, Skipped};
use crate::status::ProgressReader;
use crate::{Error, Filter, Job, JobKey, Source, unused};

/// How often the files are read again. Long ones are read less often, to keep that under 5% of the time.
const REFRESH_INTERVAL: Duration = Duration::from_secs(1);

/// A job that another process has locked is tried again after this, and then ever more rarely. A run that
/// has just been killed may hold the lock for a moment more.
const FIRST_DELAY: Duration = Duration::from_millis(500);
const MAX_DELAY: Duration = Duration::from_secs(60);

/// When this many jobs of a file fail in a row, the fault is the folder's, as on a full disk, and the
/// rest of the file is skipped.
const MAX_FAILURES_IN_A_ROW: u32 = 5;

/// The jobs of some work files, which people and programs may be editing meanwhile.
pub struct Backlog {
    files: Vec<BacklogFile>,
    /// For each job that could not be taken: how often, and when to try again.
    deferred: HashMap<JobKey, (u32, Instant)>,
    set_aside: HashSet<JobKey>,
    finished: usize,
    /// How many had finished when every deferred job was last made due.
    finished_at_retry: usize,
    /// Whether a job was set aside because its computation failed a check.
    has_wrong_answer: bool,
    /// When [`Self::waiting`] was last called.
    last_waiting_call: Instant,
    next_refresh: Instant,
}

struct BacklogFile {
    lister: Lister,
    listing: Listing,
    failures_in_a_row: u32,
    /// What is wrong with the file just now, kept so that it is reported only once.
    complaint: Option<String>,
}

/// The totals that are printed when a run ends. Serialised, they are what `--json` prints.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Summary {
    pub finished: usize,
    /// The invalid lines, which are still in the files.
    pub rejected: usize,
    /// The jobs of this run's kinds that are still in the files.
    pub remaining: usize,
    /// The jobs that this run tried, and gave up on.
    pub set_aside: usize,
}

impl Backlog {
    /// Lists `sources`, which must exist unless the run waits for new work, and reports what each holds.
    pub fn open(
        sources: &[Source],
        filter: &Filter,
        waits_for_work: bool,
        report: Report,
    ) -> Result<Self, Error> {
        let mut files = Vec::new();
        for source in sources {
            if !waits_for_work {
                source.file().require()?;
            }
            let (lister, listing) =
                (Lister::new(source.clone(), filter.clone()), Listing::default());
            let mut file = BacklogFile { lister, listing, failures_in_a_row: 0, complaint: None };
            file.list(report)?;
            file.listing.introduce(&source.path(), report);
            files.push(file);
        }
        unused::name_in_folders(sources, report);
        Ok(Self {
            files,
            deferred: HashMap::new(),
            set_aside: HashSet::new(),
            finished: 0,
            finished_at_retry: 0,
            has_wrong_answer: false,
            last_waiting_call: Instant::now(),
            next_refresh: Instant::now(),
        })
    }

    pub fn source(&self, job: &Job) -> &Source {
        &self.files[job.file].lister.source
    }

    /// Merges `worktodo.add` files and lists changed files, if that is due or `is_urgent`. Returns whether
    /// [`Self::waiting`] may have changed.
    pub fn refresh(&mut self, is_urgent: bool, report: Report) -> bool {
        let start = Instant::now();
        if !is_urgent && start < self.next_refresh {
            return false;
        }
        let mut has_changed = self
            .deferred
            .values()
            .any(|(_, until)| (self.last_waiting_call..=start).contains(until));
        for file in &mut self.files {
            has_changed |= file.refresh(report);
        }
        self.next_refresh = start + REFRESH_INTERVAL.max(20 * start.elapsed());
        has_changed
    }

    /// Waits for any program that has locked a work file, since it may be adding work. A stop ends the wait.
    pub(crate) fn await_locks(&self, stop: &Stop, report: Report) -> Result<(), Error> {
        for source in self.files.iter().map(|file| &file.lister.source) {
            if LckFile::path_for(&source.path()).exists()
                && let Err(error) = source.lock(stop, report)
                && !stop.is_requested()
            {
                return Err(error);
            }
        }
        Ok(())
    }

    /// Every job in the files, in order, as they were last listed.
    pub fn listed(&self) -> Vec<Job> {
        let mut jobs = Vec::new();
        for (index, file) in self.files.iter().enumerate() {
            let reader = ProgressReader::new(&file.lister.source);
            for &ListedJob { work, line } in &file.listing.jobs {
                let remaining = 1.0 - reader.read(work).done;
                jobs.push(Job { file: index, line, work, order: jobs.len(), remaining });
            }
        }
        jobs
    }

    /// Those of `listed` that may be begun.
    pub fn waiting(&mut self, mut listed: Vec<Job>) -> Vec<Job> {
        self.last_waiting_call = Instant::now();
        let mut earlier = std::mem::take(&mut self.deferred);
        self.deferred.extend(listed.iter().filter_map(|job| earlier.remove_entry(&job.key())));
        listed.retain(|job| {
            let key = job.key();
            !self.set_aside.contains(&key)
                && self.files[job.file].failures_in_a_row < MAX_FAILURES_IN_A_ROW
                && self.deferred.get(&key).is_none_or(|&(_, until)| until <= self.last_waiting_call)
        });
        listed
    }

    /// Leaves `job` for later, since it could not be taken. If another run holds it, that is reported once.
    pub fn defer(&mut self, job: &Job, is_held: bool, report: Report) {
        let count = self.deferred.get(&job.key()).map_or(0, |&(count, _)| count);
        let delay = MAX_DELAY.min(FIRST_DELAY * (1 << count.min(10)));
        self.deferred.insert(job.key(), (count + 1, Instant::now() + delay));
        self.files[job.file].lister.invalidate();
        if is_held && count == 0 {
            let line = job.line.map(|number| format!("line {number}, ")).unwrap_or_default();
            report(Event::Notice(format!(
                "passing over {line}{job}: another run is working on it"
            )));
        }
    }

    /// Whether an earlier try found `job` locked or gone. `--fresh` then does not apply to it, since it
    /// would discard what another process has computed.
    pub fn was_deferred(&self, job: &Job) -> bool {
        self.deferred.contains_key(&job.key())
    }

    /// Whether a job has been found held only once, and so deserves another try before a run ends.
    pub fn awaits_second_try(&self) -> bool {
        self.deferred.values().any(|&(count, until)| count == 1 && until > self.last_waiting_call)
    }

    /// Makes every deferred job due, if a job has finished since the last call. Returns whether
    /// there was a job to make due.
    pub fn retry_deferred(&mut self) -> bool {
        if std::mem::replace(&mut self.finished_at_retry, self.finished) == self.finished {
            return false;
        }
        self.deferred.values_mut().for_each(|(_, until)| *until = Instant::now());
        !self.deferred.is_empty()
    }

    pub fn note_finished(&mut self, job: &Job) {
        self.finished += 1;
        let file = &mut self.files[job.file];
        file.lister.invalidate();
        // A file that has been given up on stays so, even if a job that was under way succeeds.
        if file.failures_in_a_row < MAX_FAILURES_IN_A_ROW {
            file.failures_in_a_row = 0;
        }
    }

    /// Leaves `job` alone from now on, and reports why.
    pub fn set_aside(&mut self, job: &Job, cause: &str, report: Report) {
        if self.set_aside.insert(job.key()) {
            report(Event::Warning(format!("{job} is set aside, and its line stays: {cause}")));
        }
    }

    /// Sets aside a job that was tried in vain, and counts that against its file.
    pub fn note_failed(&mut self, job: &Job, cause: &str, is_wrong_answer: bool, report: Report) {
        self.set_aside(job, cause, report);
        self.has_wrong_answer |= is_wrong_answer;
        let file = &mut self.files[job.file];
        file.lister.invalidate();
        file.failures_in_a_row += 1;
        if file.failures_in_a_row == MAX_FAILURES_IN_A_ROW {
            report(Event::Warning(format!(
                "{MAX_FAILURES_IN_A_ROW} jobs in a row have failed, so the rest of {} is set aside too",
                file.lister.source.path().display()
            )));
        }
    }

    /// Gives all that was set aside another chance.
    pub fn retry_set_aside(&mut self) {
        self.set_aside.clear();
        self.files.iter_mut().for_each(|file| file.failures_in_a_row = 0);
    }

    /// The counts, as the files were last listed.
    pub fn summary(&self) -> Summary {
        let listings = self.files.iter().map(|file| &file.listing);
        let wrong = listings.clone().flat_map(|listing| &listing.skipped).filter(|line| line.wrong);
        Summary {
            finished: self.finished,
            rejected: wrong.count(),
            remaining: listings.map(|listing| listing.jobs.len()).sum(),
            set_aside: self.set_aside.len(),
        }
    }

    /// The counts as the files stand now, with an error if any job was set aside.
    pub fn close(mut self, report: Report) -> (Summary, Option<Error>) {
        self.refresh(true, report);
        let (count, has_wrong_answer) = (self.set_aside.len(), self.has_wrong_answer);
        (self.summary(), (count > 0).then_some(Error::SetAside { count, has_wrong_answer }))
    }
}

impl BacklogFile {
    /// Returns whether the file had changed. What is wrong with it is reported once.
    fn refresh(&mut self, report: Report) -> bool {
        let Lister { source, filter, .. } = &self.lister;
        // A rehearsal (`--inject-fault`, `--k-range`) changes no file.
        let merged = if filter.options.is_rehearsal() {
            Ok(())
        } else {
            source.try_merging_add_files(report)
        };
        let has_changed = self.lister.has_changed();
        let listed = if has_changed { self.list(report) } else { Ok(()) };
        let complaint = merged.and(listed).err().map(|error| error.to_string());
        if let Some(new) = &complaint
            && complaint != self.complaint
        {
            report(Event::Warning(new.clone()));
        }
        self.complaint = complaint;
        has_changed
    }

    /// Lists the file, and warns of the invalid lines that it did not have before.
    fn list(&mut self, report: Report) -> Result<(), Error> {
        let (listing, path) = (self.lister.list()?, self.lister.source.path());
        // Lines move as others go, so an invalid one is known by its reason, and counted.
        let mut reported: HashMap<&String, usize> = HashMap::new();
        for line in &self.listing.skipped {
            *reported.entry(&line.reason).or_default() += 1;
        }
        for Skipped { line, reason, .. } in listing.skipped.iter().filter(|line| line.wrong) {
            match reported.get_mut(reason) {
                Some(count @ 1..) => *count -= 1,
                _ => report(Event::Warning(format!("{}, line {line}: {reason}", path.display()))),
            }
        }
        self.listing = listing;
        Ok(())
    }
}
