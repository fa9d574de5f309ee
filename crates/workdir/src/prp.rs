//! A PRP test in a folder, and the way of its proof to `proof/`.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use minim_gimps::{PrpRequest, PrpResult, Work};
use minim_job::{Event, Report, Stop};
use minim_mersenne::{Cofactor, Exponent};
use minim_primality::{Prp, PrpFiles, PrpOutcome, Status};

use crate::test::{Run, Test, squarings};
use crate::{Error, Outcome, TestTask, WorkDir};

/// How to run PRP tests and certifications.
pub type PrpTask = TestTask;

impl WorkDir {
    /// Runs or resumes the test of `number` until it ends or `stop` is requested, and reports its
    /// result with its proof.
    pub fn run_prp(
        &self,
        number: &Cofactor,
        task: &PrpTask,
        stop: &Stop,
        report: Report,
    ) -> Result<PrpOutcome, Error> {
        match self.run_alone(&Test::Prp(number.clone()), task, stop, report)? {
            Outcome::Prp(outcome) => Ok(outcome),
            other => unreachable!("a PRP test came to {other:?}"),
        }
    }

    /// Whether `work` can be an extra job, with no proof losing power for it: neither its own, nor
    /// that of a test which starts at the same moment.
    pub fn has_spare_disk(&self, work: Work) -> bool {
        !matches!(work, Work::Prp { .. } | Work::OtherPrp { .. })
            || self.prp_files(self.saved_work(work)).has_room(work.exponent(), 2)
    }

    fn prp_files(&self, folder: PathBuf) -> PrpFiles {
        let mut files = PrpFiles::new(folder);
        files.proof_power = self.settings.proof_power;
        files.proof_disk = self.settings.proof_disk.map(|size| size.0);
        files
    }

    /// Removes the residues of a finished test, whose proof has been made if it could be.
    pub(crate) fn drop_residues(&self, outcome: &Outcome) -> Result<(), minim_store::Error> {
        minim_store::remove_folder(&PrpFiles::new(self.saved_work(outcome.work())).residues())
    }

    /// Moves the proof of a result that is out to `proof/`, unless an earlier run has.
    ///
    /// AutoPrimeNet uploads whatever is moved there, and PrimeNet refuses a proof without a result.
    pub(crate) fn deliver_proof(&self, outcome: &PrpOutcome) -> Result<(), minim_store::Error> {
        let (exponent, job) =
            (outcome.test.exponent, work(outcome.test.exponent, &outcome.known_factors));
        let made = PrpFiles::new(self.saved_work(job)).proof();
        let Some(proof) = outcome.proof.as_ref().filter(|_| made.exists()) else { return Ok(()) };
        let which = match job {
            Work::OtherPrp { fingerprint, .. } => format!("-{fingerprint:08x}"),
            _ => String::new(),
        };
        let folder = self.path.join("proof");
        let path = folder.join(format!("{exponent}{which}-{}.proof", proof.power));
        minim_store::create_folder(&folder)?;
        match minim_store::rename(&made, &path) {
            // With the checkpoints on another disk, it is a copy that is renamed.
            Err(minim_store::Error::Io { cause, .. })
                if cause.kind() == ErrorKind::CrossesDevices =>
            {
                let bytes = fs::read(&made).map_err(minim_store::Error::io("read", &made))?;
                minim_store::replace(&path, &[&bytes])
            }
            moved => moved,
        }
    }
}

impl Run<'_> {
    pub(crate) fn prp(&self, number: &Cofactor, report: Report) -> Result<PrpOutcome, Error> {
        let mut files = self.saved().map(|folder| self.folder.prp_files(folder));
        let (mut engine, setup) =
            self.open(files.as_ref().map(PrpFiles::checkpoints).as_ref(), report)?;
        if let Some(files) = &mut files {
            self.take_over_prp(files, &mut engine, setup.pace, report)?;
        }
        let job = Prp::new(number.clone(), engine, setup.options.clone(), files, report)?;
        let (job, outcome) = self.drive(job, Prp::iteration, &setup, report)?;
        Ok(job.prove(outcome, setup.pace, self.stop, report)?)
    }
}

/// The job of the usual test with `known_factors`.
pub(crate) fn work(exponent: Exponent, known_factors: &[String]) -> Work {
    PrpRequest::usual(known_factors.iter().map(String::as_str)).work(exponent)
}

/// Why minim cannot do what a line requests, if it cannot.
pub(crate) fn objection(exponent: Exponent, request: &PrpRequest) -> Option<String> {
    if !request.is_usual() {
        return Some(format!(
            "it asks for base {} and residue type {}, and minim has only base 3, with type 1, or \
             with type 5 for known factors",
            request.base, request.residue_type
        ));
    }
    Cofactor::new(exponent, &request.known_factors).err().map(|error| error.to_string())
}

/// The number that a line requests a test of.
pub(crate) fn number(
    exponent: Exponent,
    request: &PrpRequest,
    report: Report,
) -> Result<Cofactor, Error> {
    if request.wants_p_minus_1 {
        report(Event::Notice(format!(
            "the line for M{exponent} asks for P-1 factoring first, which minim does not do: the test runs without it"
        )));
    }
    Ok(Cofactor::new(exponent, &request.known_factors)?)
}

pub(crate) fn result(outcome: &PrpOutcome) -> PrpResult {
    let test = &outcome.test;
    let passed = test.status == Status::ProbablePrime;
    let mut result = PrpResult::new(test.exponent, passed, test.res64, squarings(test));
    (result.res2048, result.known_factors) =
        (outcome.res2048.clone(), outcome.known_factors.clone());
    result.proof = outcome.proof.as_ref().map(|proof| (proof.power, proof.md5.clone()));
    result
}
