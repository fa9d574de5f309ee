//! The PRP test as a job, and its proof.

use std::path::PathBuf;
use std::time::Duration;

use minim_job::{Event, Job, Pace, Report, Stop};
use minim_mersenne::{Cofactor, Residue};
use minim_squaring::Engine;
use serde::{Deserialize, Serialize};

use crate::calculator::Calculator;
use crate::gerbicz::{Gerbicz, GerbiczState};
use crate::proof::{Proved, Residues};
use crate::run::{End, Run};
use crate::{
    Error, MAX_PROOF_POWER, ProofSummary, PrpFiles, ResidueType, Status, TestOptions, TestOutcome,
    fermat,
};

/// The end of a run of a PRP test. Serialised, it is the outcome that `--json` prints.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PrpOutcome {
    /// What every test has. A finished one's `res64` is that of its [`ResidueType`].
    #[serde(flatten)]
    pub test: TestOutcome,
    /// The factors that the tested number lacks, ascending.
    pub known_factors: Vec<String>,
    /// PrimeNet's name for that residue: 1 to 4, or 5 with known factors.
    pub residue_type: u32,
    /// Its low 2048 bits, once the test is finished.
    pub res2048: Option<String>,
    pub proof: Option<ProofSummary>,
}

/// A PRP test in progress. Run it as a job, and then have it [prove](Self::prove) its outcome.
pub struct Prp {
    number: Cofactor,
    residue_type: ResidueType,
    run: Run<Gerbicz>,
    proof_path: Option<PathBuf>,
    /// The last residue, once it has passed its check.
    last: Option<Residue>,
}

impl Prp {
    /// Starts the test of `number`, or resumes it from `files`. Without them nothing is saved or proved.
    pub fn new(
        number: Cofactor,
        engine: Box<dyn Engine>,
        options: TestOptions,
        files: Option<PrpFiles>,
        report: Report,
    ) -> Result<Self, Error> {
        let (exponent, checkpoints) =
            (number.exponent(), files.as_ref().map(PrpFiles::checkpoints));
        if let Some(power) =
            files.as_ref().and_then(|files| files.proof_power.max(files.forced_power))
            && power > MAX_PROOF_POWER
        {
            return Err(Error::ProofPower { power, max: MAX_PROOF_POWER });
        }
        let residue_type = options.residue_type;
        let last = residue_type.iterations(exponent);
        let seed = GerbiczState::seed(fermat::base(exponent), last);
        let mut run = Run::<Gerbicz>::new(seed, last, engine, &options, checkpoints, report)?;
        // A saved verdict of prime is not taken on trust.
        if run.iteration == last
            && residue_type.status(&number, &run.history.good.residue, report) != Status::Composite
            && run.resume_earlier()?
        {
            report(Event::Notice(format!(
                "recomputing the ending from iteration {}",
                run.iteration
            )));
        }
        // Saved work that is past this run's goal is left alone, with its residues.
        if let (Some(files), Some(_)) = (&files, &run.history.checkpoints) {
            run.residues = Some(Residues::plan(exponent, run.iteration, files, report)?);
        }
        let proof_path = files.map(|files| files.proof());
        Ok(Self { number, residue_type, run, proof_path, last: None })
    }

    /// Where the engine stands.
    pub fn iteration(&self) -> u64 {
        self.run.iteration.min(self.run.last)
    }

    /// Adds to the `outcome` of a finished test a verified proof, if its residues allow one. If `stop` is
    /// requested meanwhile, the outcome becomes partial, and the next run makes the proof.
    pub fn prove(
        mut self,
        mut outcome: PrpOutcome,
        pace: Pace,
        stop: &Stop,
        report: Report,
    ) -> Result<PrpOutcome, Error> {
        let (Some(residues), Some(last), Some(path)) =
            (&mut self.run.residues, &self.last, &self.proof_path)
        else {
            return Ok(outcome);
        };
        let mut calculator =
            Calculator::new(&mut self.run.engine, last.exponent(), pace.slice, stop, report);
        calculator.errors = outcome.test.errors;
        match residues.prove(
            &mut calculator,
            &self.number,
            &self.residue_type.proved(last),
            path,
        )? {
            Proved::Yes(proof) => outcome.proof = Some(proof),
            Proved::No => {}
            Proved::Stopped => {
                self.run.save_good(report)?;
                (outcome.test.status, outcome.test.res64) = (Status::Partial, last.res64());
                outcome.res2048 = None;
            }
        }
        Ok(outcome)
    }

    fn conclude(&mut self, End { outcome: mut test, last }: End, report: Report) -> PrpOutcome {
        let residue = last.as_ref().map(|last| self.residue_type.residue(last));
        if let Some((last, residue)) = last.as_ref().zip(residue.as_ref()) {
            (test.status, test.res64) =
                (self.residue_type.status(&self.number, last, report), residue.res64());
        }
        self.last = last;
        let known_factors = self.number.known_factors();
        let residue_type = if known_factors.is_empty() { self.residue_type as u32 } else { 5 };
        let res2048 = residue.map(|residue| residue.res2048());
        PrpOutcome { test, known_factors, residue_type, res2048, proof: None }
    }
}

impl Job for Prp {
    type Outcome = PrpOutcome;
    type Error = Error;

    fn advance(&mut self, slice: Duration, report: Report) -> Result<Option<PrpOutcome>, Error> {
        Ok(self.run.advance(slice, report)?.map(|end| self.conclude(end, report)))
    }

    fn save(&mut self, report: Report) -> Result<(), Error> {
        self.run.save(report)
    }

    fn stop(&mut self, report: Report) -> Result<PrpOutcome, Error> {
        self.run.stop(report).map(|end| self.conclude(end, report))
    }
}
