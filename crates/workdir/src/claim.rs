//! Owning a job, and finishing it so that it has exactly one result, wherever a crash falls.
//!
//! The result's text is journalled first. Then it is appended, the work file is updated, a proof
//! is delivered, the checkpoints go, and last the journal. Each step can be repeated, so whoever
//! finds a journal simply does them all again.

use std::path::PathBuf;

use minim_gimps::Work;
use minim_job::{Event, Report, Stop};
use minim_store::Lock;

use crate::journal::{Assignment, Journal};
use crate::kinds::kind_of;
use crate::shared_files::append_result;
use crate::{Error, WorkDir};

/// The sole right to work on a job, for as long as this value and its process live.
pub(crate) struct Claim<'a> {
    folder: &'a WorkDir,
    journal: PathBuf,
    /// What cuts short its waits for the shared files.
    stop: &'a Stop,
    _lock: Lock,
}

impl WorkDir {
    /// Claims `work`, unless another process has.
    pub(crate) fn claim<'a>(
        &'a self,
        work: Work,
        stop: &'a Stop,
    ) -> Result<Option<Claim<'a>>, Error> {
        minim_store::create_folder(&self.checkpoints())?;
        let lock = Lock::try_acquire(&self.lock_path(work))?;
        Ok(lock.map(|_lock| Claim { folder: self, journal: self.journal_path(work), stop, _lock }))
    }

    pub(crate) fn lock_path(&self, work: Work) -> PathBuf {
        self.checkpoints().join(kind_of(work).lock_name()).with_extension("lock")
    }

    pub(crate) fn journal_path(&self, work: Work) -> PathBuf {
        self.lock_path(work).with_extension("journal")
    }

    /// The jobs of the named work file that have journals. A crash may have left a journal whose
    /// line has gone already.
    pub(crate) fn journalled(&self, file: &str) -> Vec<Work> {
        let journals = self.checkpoint_files("journal");
        let assignments = journals.filter_map(|path| Journal::read(&path).ok()?.assignment);
        assignments.filter(|each| each.file == file).map(|each| each.work).collect()
    }
}

impl Claim<'_> {
    /// Gives the job, or its first stage, the result in `journal`.
    pub(crate) fn finish(&self, journal: &Journal, report: Report) -> Result<(), Error> {
        if let Err(cause) = journal.write(&self.journal) {
            return Err(Error::ResultUnstored { cause, line: journal.line.clone() });
        }
        self.append_result(journal, false, report)?;
        self.clear_up(journal, None, report)
    }

    /// Completes a finish that was cut short, if there was one, and returns its journal.
    ///
    /// The result may be of the very job that is `wanted` now, from a run that took it from another
    /// file or from none. Then the wanted line is updated too.
    pub(crate) fn replay(
        &self,
        wanted: Option<&Assignment>,
        report: Report,
    ) -> Result<Option<Journal>, Error> {
        if !self.journal.exists() {
            return Ok(None);
        }
        let journal = match Journal::read(&self.journal) {
            Err(damage @ minim_store::Error::Damaged { .. }) => {
                report(Event::Warning(format!("{damage}; the result will be computed again")));
                minim_store::rename(&self.journal, &self.journal.with_extension("damaged"))?;
                return Ok(None);
            }
            journal => journal?,
        };
        report(Event::Notice(format!(
            "an earlier run finished its work on M{}; completing its report",
            journal.work().exponent()
        )));
        self.append_result(&journal, true, report)?;
        self.clear_up(&journal, wanted.filter(|it| it.work == journal.work()), report)?;
        Ok(Some(journal))
    }

    fn append_result(
        &self,
        Journal { line, assignment, .. }: &Journal,
        may_be_there: bool,
        report: Report,
    ) -> Result<(), Error> {
        let results = self.folder.results_path(assignment.as_ref().map(|each| each.file.as_str()));
        append_result(&results, line, may_be_there, self.stop, report)
            .map_err(|cause| Error::ResultWaiting { cause: Box::new(cause), line: line.clone() })
    }

    /// Does the steps that follow the result, for the journal's own line and any `other_line`.
    fn clear_up(
        &self,
        Journal { outcome, assignment, rest, .. }: &Journal,
        other_line: Option<&Assignment>,
        report: Report,
    ) -> Result<(), Error> {
        let kind = kind_of(outcome.work);
        for Assignment { file, work } in assignment.iter().chain(other_line) {
            (self.folder.work_file(file))
                .edit(|text| kind.update_lines(text, *work, outcome, *rest), self.stop, report)
                .map_err(|cause| Error::LineWaiting { cause: Box::new(cause) })?;
        }
        kind.deliver(self.folder, outcome, self.stop, report)?;
        // A line's result covers whichever of its shorter stages had been begun.
        let names =
            if assignment.is_some() { kind.resumable_names() } else { vec![kind.saved_name()] };
        let remove = |name| minim_store::remove_folder(&self.folder.checkpoints().join(name));
        let remove_input =
            |()| kind.input_file(self.folder).map_or(Ok(()), |it| minim_store::remove(&it));
        // The result is out, and leftover files are no reason to hide it.
        if let Err(error) = names.into_iter().try_for_each(remove).and_then(remove_input) {
            report(Event::Warning(error.to_string()));
        }
        Ok(minim_store::remove(&self.journal)?)
    }
}
