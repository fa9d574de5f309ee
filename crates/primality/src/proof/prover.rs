//! From saved residues to a verified file. Nothing here deletes a residue, so whatever fails can
//! be tried again.

use std::path::Path;
use std::time::{Duration, Instant};

use minim_job::{Event, Pace, Report, Stop};
use minim_mersenne::{Cofactor, Residue};
use minim_squaring::Engine;
use serde::{Deserialize, Serialize};

use super::build::{Built, build};
use super::file::Contents;
use super::folder::ResidueFolder;
use super::plan::{highest_power, points};
use super::residues::ResidueFiles;
use super::{Proof, Residues};
use crate::background::prefetch;
use crate::calculator::Calculator;
use crate::retry::retry_write;
use crate::{Error, PrpFiles};

/// So many proofs are built at most: two of each power, until one holds.
const MAX_ATTEMPTS: u32 = 8;

/// A proof that has been verified, as a result line names it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProofSummary {
    /// Its count of middles.
    pub power: u32,
    /// The hash of its whole file, as 32 hex digits.
    pub md5: String,
}

pub(crate) enum Proved {
    Yes(ProofSummary),
    No,
    Stopped,
}

impl Residues {
    /// Leaves at `path` a verified proof that the test of `number` ends with `last`.
    pub(crate) fn prove(
        &mut self,
        calculator: &mut Calculator,
        number: &Cofactor,
        last: &Residue,
        path: &Path,
    ) -> Result<Proved, Error> {
        let (mut attempts, mut failed_md5) = (0, None);
        while self.power() > 0 {
            let (files, power) = (&self.files, self.power());
            let built =
                calculator.run(|calculator| build(calculator, number, last, files, power))?;
            let Some(Built { contents, lost }) = built else { return Ok(Proved::Stopped) };
            if let Some(lost) = lost {
                self.lower_to(contents.middles.len() as u32, &lost.to_string(), calculator.report);
            }
            if self.power() == 0 {
                break;
            }

            let mut has_repeated = false;
            if let Some(Proof { contents, md5 }) = write_proof(contents, path, calculator.report)? {
                (calculator.report)(Event::Notice("verifying the proof".into()));
                match calculator.run(|calculator| contents.holds(calculator))? {
                    None => return Ok(Proved::Stopped),
                    Some(true) => {
                        return Ok(Proved::Yes(ProofSummary { power: self.power(), md5 }));
                    }
                    Some(false) => has_repeated = failed_md5.replace(md5.clone()) == Some(md5),
                }
            }
            attempts += 1;
            if attempts == MAX_ATTEMPTS || has_repeated && self.power() == 1 {
                let (exponent, power) = (number.exponent(), self.power());
                return Err(Error::Unproved { exponent, attempts, power });
            }
            // A fault while building would not give the same bytes twice, but a wrong residue does.
            let cause = "the proof failed its verification";
            if has_repeated {
                let cause =
                    format!("{cause} again with the same bytes, which points to a wrong residue");
                self.lower_to(self.power() - 1, &cause, calculator.report);
            } else {
                (calculator.report)(Event::Warning(format!("{cause}; building it again")));
            }
        }
        Ok(Proved::No)
    }
}

/// Writes a proof and reads it back, so that the file is what is checked. A fault can leave it ill formed.
pub(super) fn write_proof(
    contents: Contents,
    path: &Path,
    report: Report,
) -> Result<Option<Proof>, Error> {
    retry_write(|| minim_store::replace(path, &[&contents.to_bytes()]), report)
        .and_then(|()| Proof::read_own(path))
        .map_err(Error::ProofFile)
}

/// How long a proof took.
#[derive(Clone, Copy, Debug)]
pub struct ProofTimes {
    /// Reading the residues, folding them, and writing the file.
    pub building: Duration,
    /// Checking it once.
    pub verifying: Duration,
}

/// Times a proof of `number` on random residues, which are first written to `folder`. Real ones
/// would take a whole test. The proof is false, but costs as much to build and to check.
pub fn time_proof(
    mut engine: Box<dyn Engine>,
    number: &Cofactor,
    power: u32,
    folder: &Path,
    report: Report,
) -> Result<ProofTimes, Error> {
    let (exponent, max) = (number.exponent(), highest_power(number.exponent()));
    if !(1..=max).contains(&power) {
        return Err(Error::ProofPower { power, max });
    }
    let test = PrpFiles::new(folder.to_owned());
    let residues = ResidueFiles::new(exponent, &test, ResidueFolder::of(&test)?);
    let files = residues.clone();
    let write =
        move |iteration| files.write(iteration, &Residue::pseudorandom(exponent, iteration));
    prefetch(points(exponent, power).collect(), write).collect::<Result<(), _>>()?;

    let (last, never) = (Residue::pseudorandom(exponent, 0), Stop::default());
    let mut calculator =
        Calculator::new(&mut engine, exponent, Pace::default().slice, &never, report);
    let times = calculator.run(|calculator| {
        let start = Instant::now();
        let Built { contents, lost } = build(calculator, number, &last, &residues, power)?;
        lost.map_or(Ok(()), Err)?;
        let proof = write_proof(contents, &folder.join("proof"), calculator.report)?;
        let building = start.elapsed();
        proof.map(|proof| proof.contents.holds(calculator)).transpose()?;
        Ok(ProofTimes { building, verifying: start.elapsed() - building })
    })?;
    Ok(times.expect("no stop is requested"))
}
