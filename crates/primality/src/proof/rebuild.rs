//! Making again a proof that a result line has named, after its file was damaged or lost.

use std::path::Path;

use minim_job::{Event, Pace, Report};
use minim_mersenne::Cofactor;
use minim_squaring::Engine;

use super::build::{Built, build};
use super::folder::ResidueFolder;
use super::plan::points;
use super::prover::write_proof;
use super::residues::ResidueFiles;
use super::{Proof, ProofSummary};
use crate::calculator::Calculator;
use crate::retry::{proves_loss, retry};
use crate::{Error, PrpFiles};

/// A proof with another hash than the first is the work of a fault, which may not come again.
const MAX_ATTEMPTS: u32 = 3;

/// What came of building a proof again.
pub enum Rebuilt {
    /// It is at [`PrpFiles::proof`], byte for byte as it was.
    Yes,
    /// It can never be, because this residue is damaged or gone.
    Lost(minim_store::Error),
    Stopped,
}

impl ProofSummary {
    /// Whether this very proof is at `path`.
    pub fn is_at(&self, path: &Path) -> Result<bool, minim_store::Error> {
        Ok(Proof::read_own(path)?.is_some_and(|proof| proof.md5 == self.md5))
    }
}

impl PrpFiles {
    /// Builds the `wanted` proof of `number` from its residues alone, on the engine that `open` gives.
    pub fn rebuild_proof(
        &self,
        number: &Cofactor,
        wanted: &ProofSummary,
        open: impl FnOnce() -> Result<(Box<dyn Engine>, Pace), minim_squaring::Error>,
        report: Report,
    ) -> Result<Rebuilt, Error> {
        let (exponent, power) = (number.exponent(), wanted.power);
        let files = ResidueFiles::new(exponent, self, retry(|| ResidueFolder::of(self))?);
        let point = points(exponent, power).max().unwrap_or(0);
        let latest = match files.read(point) {
            Err(lost) if proves_loss(&lost) => return Ok(Rebuilt::Lost(lost)),
            read => read.map_err(Error::ProofFile)?,
        };
        let (mut engine, pace) = open()?;
        let mut calculator = Calculator::new(&mut engine, exponent, pace.slice, &self.stop, report);
        for _ in 0..MAX_ATTEMPTS {
            let built = calculator.run(|calculator| {
                calculator.begin(0, exponent.get() - point)?;
                calculator.engine.load(&latest)?;
                calculator.square(exponent.get() - point)?;
                let last = calculator.value()?;
                build(calculator, number, &last, &files, power)
            })?;
            let Some(Built { contents, lost }) = built else { return Ok(Rebuilt::Stopped) };
            if let Some(lost) = lost {
                return Ok(Rebuilt::Lost(lost));
            }
            let written = write_proof(contents, &self.proof(), calculator.report)?;
            // The first was verified, so the same hash needs no second verification.
            if written.is_some_and(|proof| proof.md5 == wanted.md5) {
                return Ok(Rebuilt::Yes);
            }
            (calculator.report)(Event::Warning("the proof came out with another MD5".into()));
        }
        Err(Error::NotRebuilt { exponent, attempts: MAX_ATTEMPTS })
    }
}
