//! Owning a job, and finishing it so that it has exactly one result, wherever a crash falls.
//!
//! The result's text is journalled first. Then it is appended, the work file is updated, a proof
//! is delivered, the checkpoints go, and last the journal. Each step can be repeated, so whoever
//! finds a journal simply does them all again.

use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;

use minim_gimps::{Author, PrpRequest, Work};
use minim_job::{Event, Report, Stop};
use minim_store::{Format, Lock};
use serde::{Deserialize, Serialize};

use crate::shared_files::{Results, Worktodo};
use crate::standing::Bulletin;
use crate::task::{Left, Outcome, Turn, claim_name};
use crate::{Error, WorkDir};

const FORMAT: Format = Format::new("journal", 1);

/// The line that a job came from.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Assignment {
    /// The name of the work file, which is in the work folder.
    pub(crate) file: String,
    pub(crate) work: Work,
    /// The line's assignment ID when the job was taken.
    #[serde(skip)]
    pub(crate) id: Option<String>,
    #[serde(skip)]
    pub(crate) prp_request: Option<PrpRequest>,
}

#[derive(Serialize, Deserialize)]
struct Journal {
    line: String,
    outcome: Outcome,
    #[serde(default)]
    assignment: Option<Assignment>,
    #[serde(default)]
    left: Left,
}

/// The sole right to work on a job, for as long as this value and its process live.
pub(crate) struct Claim<'a> {
    folder: &'a WorkDir,
    journal: PathBuf,
    assignment: Option<Assignment>,
    _lock: Lock,
}

impl WorkDir {
    /// Claims `work`, unless another process has.
    pub(crate) fn claim(
        &self,
        work: Work,
        assignment: Option<Assignment>,
    ) -> Result<Claim<'_>, Error> {
        minim_store::create_folder(&self.saved())?;
        let lock = self.lock_path(work);
        let journal = lock.with_extension("journal");
        match Lock::try_acquire(&lock)? {
            Some(_lock) => Ok(Claim { folder: self, journal, assignment, _lock }),
            None => Err(Error::Taken { exponent: work.exponent(), lock }),
        }
    }

    pub(crate) fn lock_path(&self, work: Work) -> PathBuf {
        self.saved().join(claim_name(work)).with_extension("lock")
    }

    /// The jobs of the named work file that have journals. A crash may have left a journal whose
    /// line has gone already.
    pub(crate) fn journalled(&self, file: &str) -> Vec<Work> {
        let paths = fs::read_dir(self.saved()).into_iter().flatten().flatten().map(|e| e.path());
        let journals = paths.filter(|path| path.extension().is_some_and(|end| end == "journal"));
        let assignments = journals.filter_map(|path| Journal::read(&path).ok()?.assignment);
        assignments.filter(|each| each.file == file).map(|each| each.work).collect()
    }
}

impl Journal {
    fn read(path: &std::path::Path) -> Result<Self, minim_store::Error> {
        serde_json::from_slice(&FORMAT.read(path)?)
            .map_err(|error| minim_store::Error::damaged(path, error))
    }
}

impl Claim<'_> {
    /// The name of the job's work file, if it has one.
    pub(crate) fn work_file(&self) -> Option<&str> {
        self.assignment.as_ref().map(|assignment| assignment.file.as_str())
    }

    /// What the job's line requests, if it is one for a PRP test.
    pub(crate) fn prp_request(&self) -> Option<PrpRequest> {
        self.assignment.as_ref()?.prp_request.clone()
    }

    /// `report`, which also posts the job's progress for `minim status`.
    pub(crate) fn publishing(&self, report: Report) -> impl FnMut(Event) {
        let mut bulletin = Bulletin::new(self.journal.with_extension("lock"));
        move |event| {
            if let Event::Progress(progress) = &event {
                bulletin.post(progress);
            }
            report(event);
        }
    }

    /// Fails if a result could not be appended, so that nobody learns it weeks later.
    pub(crate) fn check_results(&self) -> Result<(), Error> {
        Results(self.folder.results_path(self.work_file())).check_writable()
    }

    /// Gives the job, or its first stage, the result that `to_line` writes.
    pub(crate) fn finish(
        &self,
        turn: &Turn,
        to_line: impl FnOnce(&Author, SystemTime) -> String,
        stop: &Stop,
        report: Report,
    ) -> Result<(), Error> {
        let (settings, mut author) = (&self.folder.settings, Author::default());
        (author.user, author.computer) = (settings.user.clone(), settings.computer.clone());
        if let Some(Assignment { file, work, id, .. }) = &self.assignment {
            // AutoPrimeNet may have registered the line since. Trouble with the file must not cost
            // the result, and is reported when the file is updated.
            let now = Worktodo(self.folder.path.join(file)).read(stop, report);
            author.aid = now.ok().and_then(|text| text.assignment_id(*work)).or(id.clone());
        }
        let journal = Journal {
            line: to_line(&author, SystemTime::now()),
            outcome: turn.outcome.clone(),
            assignment: self.assignment.clone(),
            left: turn.left,
        };
        let body = serde_json::to_vec(&journal).expect("a journal is plain data");
        let write = || FORMAT.write(&self.journal, &[&body]);
        let retry = |error: minim_store::Error| match error.is_full_disk() {
            true => self.folder.drop_residues(&journal.outcome).and_then(|()| write()),
            false => Err(error),
        };
        match write().or_else(retry) {
            Ok(()) => self.carry_out(&journal, false, stop, report),
            Err(cause) => Err(Error::ResultUnstored { cause, line: journal.line }),
        }
    }

    /// Completes a finish that was cut short, if there was one, and returns what it came to.
    pub(crate) fn replay(&self, stop: &Stop, report: Report) -> Result<Option<Turn>, Error> {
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
            journal.outcome.work().exponent()
        )));
        self.carry_out(&journal, true, stop, report)?;
        Ok(Some(Turn { outcome: journal.outcome, left: journal.left }))
    }

    fn carry_out(
        &self,
        journal: &Journal,
        is_replay: bool,
        stop: &Stop,
        report: Report,
    ) -> Result<(), Error> {
        let Journal { line, outcome, assignment, left } = journal;
        let waiting = |cause| Error::ResultWaiting { cause: Box::new(cause), line: line.clone() };
        // On a full disk the result needs their room. What stays is removed with the checkpoints.
        drop(self.folder.drop_residues(outcome));
        let results = self.folder.results_path(assignment.as_ref().map(|each| each.file.as_str()));
        Results(results).append(line, is_replay, stop, report).map_err(waiting)?;

        // The result may be of this very job, from a run that took it from elsewhere.
        let done = assignment.as_ref().map_or(outcome.work(), |each| each.work);
        let ours = self.assignment.iter().filter(|ours| is_replay && ours.work == done);
        let searched = match outcome {
            Outcome::Tf(search) if search.complete => Some(search.bitlo..search.bithi),
            _ => None,
        };
        for Assignment { file, work, .. } in assignment.iter().chain(ours) {
            let next_bitlo = if let Left::StagesFrom(bitlo) = left { Some(*bitlo) } else { None };
            Worktodo(self.folder.path.join(file))
                .settle(*work, next_bitlo, searched.clone(), stop, report)
                .map_err(|cause| Error::LineWaiting { cause: Box::new(cause) })?;
        }
        if let Outcome::Prp(outcome) = outcome {
            self.folder.deliver_proof(outcome).map_err(|cause| Error::ProofWaiting { cause })?;
        }
        let remove_input = |()| match outcome.work() {
            Work::Cert { exponent, .. } => {
                minim_store::remove(&self.folder.cert_start_path(exponent))
            }
            _ => Ok(()),
        };
        // The result is out, and leftover files are no reason to hide it.
        let saved = self.folder.saved_work(outcome.work());
        if let Err(error) = minim_store::remove_folder(&saved).and_then(remove_input) {
            report(Event::Warning(error.to_string()));
        }
        Ok(minim_store::remove(&self.journal)?)
    }
}
