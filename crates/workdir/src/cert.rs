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

    /// Fails unless the start file is there, with the size of ⌈p/8⌉ bytes and nothing around them.
    pub(crate) fn check_cert_start(&self, exponent: Exponent) -> Result<(), Error> {
        let (path, expected) = (self.cert_start_path(exponent), Residue::byte_length(exponent));
        let problem = match fs::metadata(&path).map(|metadata| metadata.len()) {
            Ok(found) if found == expected as u64 => return Ok(()),
            Ok(found) => format!("it has {found} bytes, and one for M{exponent} has {expected}"),
            Err(error) => error.to_string(),
        };
        Err(Error::CertStart { path, problem })
    }

    /// The start value, which is little-endian.
    pub(crate) fn cert_start(&self, exponent: Exponent) -> Result<Residue, Error> {
        self.check_cert_start(exponent)?;
        let path = self.cert_start_path(exponent);
        let refused = |problem| Error::CertStart { path: path.clone(), problem };
        let bytes = fs::read(&path).map_err(|error| refused(error.to_string()))?;
        Residue::nonzero_from_le_bytes(exponent, &bytes)
            .ok_or_else(|| refused(format!("its value is 0, or not below M{exponent}")))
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
