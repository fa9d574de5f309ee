//! One work file of a backlog: keeping its listing up to date, and removing its finished lines in batches.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use minim_job::{Event, Report};

use crate::file_lock::{FileLock, unless_locked};
use crate::listing::{Lister, Listing, Skipped};
use crate::results_file::ResultsFile;
use crate::work_file::Worktodo;
use crate::{Error, Filter, Source, leftovers};

/// A long file is rewritten once a job has finished for each so many of its bytes. The bytes written
/// then grow as the lines do.
const BYTES_PER_FINISHED_JOB: u64 = 4 << 10;

/// Or else after this long, so that others soon see which lines are done.
const MAX_BATCH_TIME: Duration = Duration::from_secs(30);

pub(crate) struct BacklogFile {
    pub(crate) lister: Lister,
    pub(crate) listing: Listing,
    /// How many of its jobs this run has finished.
    pub(crate) finished: usize,
    pub(crate) failures_in_a_row: u32,
    /// How many finished lines may be waiting for the next batch.
    unsettled: u64,
    last_batch: Instant,
    /// What is wrong with the file just now, kept so that it is reported only once.
    complaint: Option<String>,
}

impl BacklogFile {
    /// A file that its first refresh will list.
    pub(crate) fn new(source: &Source, filter: &Filter) -> Self {
        Self {
            lister: Lister::new(source.clone(), filter.clone()),
            listing: Listing::default(),
            finished: 0,
            failures_in_a_row: 0,
            unsettled: 0,
            last_batch: Instant::now(),
            complaint: None,
        }
    }

    /// Lists `source`, and reports what it holds. It changes no file.
    pub(crate) fn open(source: &Source, filter: &Filter, report: Report) -> Result<Self, Error> {
        ResultsFile(source.folder.results_path(Some(source.name()))).check_regular()?;
        let mut file = Self::new(source, filter);
        file.list(report)?;
        file.listing.introduce(&source.path(), report);
        if let Some((_, error)) = source.refused_add_files().into_iter().next() {
            file.complain(Err(error), report);
        }
        Ok(file)
    }

    pub(crate) fn source(&self) -> &Source {
        &self.lister.source
    }

    /// A rehearsal (`--inject-fault`, `--k-range`) changes no file.
    fn may_change_files(&self) -> bool {
        !self.lister.filter.options.is_rehearsal()
    }

    /// Clears what a killed run left, and makes its batch due.
    pub(crate) fn clear_leftovers(&mut self) {
        if self.may_change_files() {
            self.source().folder.clear_leftovers();
            leftovers::clear_folder(&self.source().path().with_file_name(""));
            self.source().remember();
            self.unsettled = u64::MAX;
        }
    }

    pub(crate) fn note_finished(&mut self) {
        self.finished += 1;
        self.unsettled = self.unsettled.saturating_add(1);
        self.lister.invalidate();
    }

    pub(crate) fn has_batch(&self) -> bool {
        self.unsettled > 0 && self.may_change_files()
    }

    /// Removes the finished lines, if that is due or `is_urgent` and nobody holds the file's lock.
    pub(crate) fn try_settling(&mut self, is_urgent: bool, report: Report) {
        let is_due = || {
            self.last_batch.elapsed() > MAX_BATCH_TIME
                || self.unsettled >= self.source().file().bytes() / BYTES_PER_FINISHED_JOB
        };
        if self.has_batch() && (is_urgent || is_due()) {
            let settled = unless_locked(self.settle(Worktodo::try_lock));
            if settled.is_err() {
                self.complain(settled.map(drop), report);
            }
        }
    }

    /// Removes the finished lines, in each folder from which the file can be run.
    pub(crate) fn settle(
        &mut self,
        mut lock: impl FnMut(&Worktodo) -> Result<FileLock, Error>,
    ) -> Result<(), Error> {
        if !self.may_change_files() {
            return Ok(());
        }
        (self.unsettled, self.last_batch) = (0, Instant::now());
        let others = self.source().others()?;
        let settled = ([self.source()].into_iter().chain(&others))
            .try_for_each(|source| source.folder.settle_reported(&mut lock));
        self.source().forget_if_empty();
        if matches!(settled, Err(Error::Locked { .. })) {
            self.unsettled = 1;
        }
        settled
    }

    /// Merges add files, and lists the file if it has changed. Returns whether it had.
    pub(crate) fn refresh(&mut self, report: Report) -> bool {
        let updated =
            if self.may_change_files() { self.source().try_updating(report) } else { Ok(()) };
        let has_changed = self.lister.has_changed();
        let listed = if has_changed { self.list(report) } else { Ok(()) };
        self.complain(updated.and(listed), report);
        has_changed
    }

    fn complain(&mut self, result: Result<(), Error>, report: Report) {
        let complaint = result.err().map(|error| error.to_string());
        if let Some(new) = &complaint
            && complaint != self.complaint
        {
            report(Event::Warning(new.clone()));
        }
        self.complaint = complaint;
    }

    /// Lists the file, and names the wrong and the waiting lines that it did not have before.
    fn list(&mut self, report: Report) -> Result<(), Error> {
        let listing = self.lister.list()?;
        // Lines move as others go, so each is known by its reason, and counted.
        let mut reported: HashMap<&String, usize> = HashMap::new();
        for line in &self.listing.skipped {
            *reported.entry(&line.reason).or_default() += 1;
        }
        for Skipped { file, line, reason, wrong, is_waiting } in &listing.skipped {
            let words = || format!("{file}, line {line}: {reason}");
            match reported.get_mut(reason) {
                Some(count @ 1..) => *count -= 1,
                _ if *wrong => report(Event::Warning(words())),
                _ if *is_waiting => report(Event::Notice(words())),
                _ => {}
            }
        }
        self.listing = listing;
        Ok(())
    }
}
