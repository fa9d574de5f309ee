//! A certification in a folder. AutoPrimeNet downloads its start value to `M<p>.cert`.

use std::fs;
use std::path::PathBuf;

use minim_gimps::CertResult;
use minim_job::Report;
use minim_mersenne::{Exponent, Residue};
use minim_primality::{Cert, CertOutcome, Checkpoints};

use crate::test::{Run, squarings};
use crate::{Error, WorkDir};

impl WorkDir {
    pub(crate) fn cert_start_path(&self, exponent: Exponent) -> PathBuf {
        self.path.join(format!("M{exponent}.cert"))
    }

    /// The start value: ⌈p/8⌉ little-endian bytes, with nothing around them.
    pub(crate) fn cert_start(&self, exponent: Exponent) -> Result<Residue, Error> {
        let (path, expected) =
            (self.cert_start_path(exponent), Residue::byte_length(exponent) as u64);
        let read = || {
            let found = fs::metadata(&path).map_err(|error| error.to_string())?.len();
            if found != expected {
                return Err(format!(
                    "it has {found} bytes, and one for M{exponent} has {expected}"
                ));
            }
            let bytes = fs::read(&path).map_err(|error| error.to_string())?;
            let start = Residue::from_le_bytes(exponent, &bytes);
            if start.is_zero() { Err("its value is 0".into()) } else { Ok(start) }
        };
        read().map_err(|problem| Error::CertStart { path: path.clone(), problem })
    }
}

impl Run<'_> {
    pub(crate) fn cert(&self, squarings: u64, report: Report) -> Result<CertOutcome, Error> {
        let start = self.folder.cert_start(self.work.exponent())?;
        let checkpoints = self.saved().map(Checkpoints::of_squarings);
        let (engine, setup) = self.open(checkpoints.as_ref(), report)?;
        let job = Cert::new(start, squarings, engine, setup.options.clone(), checkpoints, report)?;
        Ok(self.drive(job, Cert::iteration, &setup, report)?.1)
    }
}

pub(crate) fn result(outcome: &CertOutcome) -> CertResult {
    let hash = outcome.sha3_hash.clone().unwrap_or_default();
    CertResult::new(outcome.test.exponent, outcome.squarings, hash, squarings(&outcome.test))
}
