//! A probable-prime test: `PRP=` and `PRPDC=` lines, and the way of its proof to `proof/`.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use minim_gimps::{Line, PrpRequest, PrpResult, Work};
use minim_job::{Event, Report, Stop};
use minim_mersenne::{Cofactor, Exponent};
use minim_primality::{PrpFiles, PrpOutcome, Status};

use super::kind::{Context, Effort, Ending, Kind, SavedProgress, Traits};
use super::squaring::{self, Test};
use crate::peer_checkpoints::PeerCheckpoints;
use crate::progress_files::PrpllHeader;
use crate::{Error, JobOptions, Outcome, WorkDir};

/// The command that runs these lines.
pub const COMMAND: &str = "minim prp";

pub(super) struct Prp {
    pub(super) exponent: Exponent,
    /// What tells a test with known factors from the others of its exponent.
    pub(super) fingerprint: Option<u32>,
}

impl Prp {
    /// Its exponent and any fingerprint, for the names of its files.
    fn number_name(&self) -> String {
        let suffix = self.fingerprint.map(|fingerprint| format!("-{fingerprint:08x}"));
        format!("{}{}", self.exponent, suffix.unwrap_or_default())
    }

    fn files(&self, folder: &WorkDir) -> PrpFiles {
        let mut files = PrpFiles::new(folder.checkpoints().join(self.saved_name()));
        files.proof_power = folder.settings.proof_power;
        files.proof_disk = folder.settings.proof_disk.map(|size| size.0);
        files
    }
}

impl Kind for Prp {
    fn traits(&self) -> Traits {
        Traits {
            description: "a PRP test",
            command: COMMAND,
            is_urgent: false,
            is_search: false,
            // Twice as much as for LL, with the residues that a check or a proof holds.
            bytes_per_bit: 6,
        }
    }

    fn title(&self) -> String {
        let cofactor = if self.fingerprint.is_some() { ", a cofactor" } else { "" };
        format!("PRP M{}{cofactor}", self.exponent)
    }

    fn effort(&self) -> Effort {
        Effort::Squarings(self.exponent.get())
    }

    fn check_line(&self, line: Line, _: &JobOptions) -> Result<(), String> {
        squaring::check_exponent(self.exponent)?;
        let Some(request) = line.prp_request() else { return Ok(()) };
        if !request.is_usual() {
            return Err(format!(
                "it asks for base {} and residue type {}, and minim has only base 3, with type 1, or \
                 with type 5 for known factors",
                request.base, request.residue_type
            ));
        }
        let number = Cofactor::new(self.exponent, &request.known_factors);
        number.map(drop).map_err(|error| error.to_string())
    }

    fn lock_name(&self) -> String {
        format!("prp-{}", self.number_name())
    }

    /// No proof should lose power for an extra job.
    fn has_spare_disk(&self, folder: &WorkDir) -> bool {
        self.files(folder).has_room(self.exponent, 2)
    }

    fn check_options(&self, options: &JobOptions) -> Result<(), Error> {
        Ok(squaring::test_options(options).validate_up_to(self.exponent.get())?)
    }

    fn run(&self, context: &mut Context, report: Report) -> Result<Ending, Error> {
        let (exponent, iterations) = (self.exponent, self.effort().squarings());
        let request = context.line.and_then(|line| line.prp_request());
        if request.as_ref().is_some_and(|request| request.wants_p_minus_1) {
            report(Event::Notice(format!(
                "the line for M{exponent} asks for P-1 factoring first, which minim does not do: the test runs without it"
            )));
        }
        let known = request.as_ref().map_or(&context.options.known_factors, |it| &it.known_factors);
        let number = Cofactor::new(exponent, known)?;

        let mut files = context.saved(self).map(|_| self.files(context.folder));
        let test = Test { exponent, iterations, verb: "testing", header: Some(PrpllHeader::PRP) };
        let (mut engine, run) =
            test.open(context, files.as_ref().map(PrpFiles::checkpoints).as_ref(), report)?;
        if let (Some(importer), Some(files)) = (&run.importer, &mut files) {
            importer.import_prp(files, &mut engine, run.pace, report)?;
        }
        let job = minim_primality::Prp::new(number, engine, run.options.clone(), files, report)?;
        let (job, unproved) = run.drive(job, minim_primality::Prp::iteration, report)?;
        let prp = job.prove(unproved, run.pace, context.stop, report)?;
        Ok(run.end(prp.test.status, outcome(&prp), result(prp), report))
    }

    fn peer_files(&self, folder: &WorkDir) -> Vec<PathBuf> {
        PeerCheckpoints::of_prp(folder, self.exponent)
            .map(PeerCheckpoints::paths)
            .unwrap_or_default()
    }

    fn saved_progress(&self, folder: &WorkDir) -> SavedProgress {
        let theirs = PeerCheckpoints::of_prp(folder, self.exponent).map(PeerCheckpoints::furthest);
        squaring::saved_progress(self, folder, theirs.unwrap_or(0))
    }

    /// AutoPrimeNet uploads whatever is moved to `proof/`, and PrimeNet refuses a proof without a result.
    fn deliver(
        &self,
        folder: &WorkDir,
        outcome: &Outcome,
        _: &Stop,
        _: Report,
    ) -> Result<(), Error> {
        let (made, proofs) = (self.files(folder).proof(), folder.path.join("proof"));
        match outcome.typed::<PrpOutcome>().and_then(|prp| prp.proof) {
            Some(proof) if made.exists() => {
                let path = proofs.join(format!("{}-{}.proof", self.number_name(), proof.power));
                (minim_store::create_folder(&proofs).and_then(|()| move_file(&made, &path)))
                    .map_err(|cause| Error::ProofWaiting { cause })
            }
            _ => Ok(()),
        }
    }
}

/// Renames `from`. If `to` is on another disk, it is a copy that is renamed.
fn move_file(from: &Path, to: &Path) -> Result<(), minim_store::Error> {
    match minim_store::rename(from, to) {
        Err(minim_store::Error::Io { cause, .. }) if cause.kind() == ErrorKind::CrossesDevices => {
            let bytes = fs::read(from).map_err(minim_store::Error::io("read", from))?;
            minim_store::replace(to, &[&bytes])
        }
        moved => moved,
    }
}

/// The job of the usual test with `known_factors`.
pub fn work(exponent: Exponent, known_factors: &[String]) -> Work {
    PrpRequest::usual(known_factors.iter().map(String::as_str)).work(exponent)
}

pub(crate) fn outcome(prp: &PrpOutcome) -> Outcome {
    let number = squaring::describe_number(prp.test.exponent, &prp.known_factors);
    let proof = prp.proof.as_ref().map(|proof| format!(", with a proof of power {}", proof.power));
    let summary = squaring::summary(&number, &prp.test) + &proof.unwrap_or_default();
    Outcome::new(work(prp.test.exponent, &prp.known_factors), summary, prp)
}

fn result(prp: PrpOutcome) -> PrpResult {
    PrpResult {
        exponent: prp.test.exponent,
        is_probable_prime: prp.test.status == Status::ProbablePrime,
        res64: prp.test.res64,
        res2048: prp.res2048,
        known_factors: prp.known_factors,
        proof: prp.proof.map(|proof| (proof.power, proof.md5)),
        squarings: squaring::squarings(&prp.test),
    }
}
