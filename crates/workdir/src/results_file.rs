//! The results file. It is only ever appended to, since AutoPrimeNet watches that very file.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind};
use std::path::PathBuf;

use minim_job::{Report, Stop};
use serde_json::Value;

use crate::Error;
use crate::file_lock::FileLock;

/// The keys of a result that say what was found, for which assignment. The others say how and when.
const FINDINGS: [&str; 11] = [
    "exponent",
    "worktype",
    "status",
    "aid",
    "res64",
    "residue-type",
    "known-factors",
    "sha3-hash",
    "bitlo",
    "bithi",
    "factors",
];

pub(crate) struct ResultsFile(pub(crate) PathBuf);

impl ResultsFile {
    /// A pipe or a device could be neither synced nor searched, and opening one may wait for ever.
    pub(crate) fn check_regular(&self) -> Result<(), Error> {
        match self.0.metadata() {
            Ok(found) if !found.is_file() && !found.is_dir() => {
                Err(Error::NotRegular { path: self.0.clone() })
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn check_writable(&self) -> Result<(), Error> {
        self.check_regular()?;
        // Its lock goes into the same folder.
        minim_store::check_folder_of(&self.0)?;
        match File::options().append(true).open(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            opened => Ok(opened.map(drop).map_err(minim_store::Error::io("append to", &self.0))?),
        }
    }

    /// Appends `line`. Only if it `may_be_there` already is the whole file searched for it.
    pub(crate) fn append(
        &self,
        line: &str,
        may_be_there: bool,
        stop: &Stop,
        report: Report,
    ) -> Result<(), Error> {
        self.check_regular()?;
        let _held =
            FileLock::wait(|| FileLock::try_acquire(std::slice::from_ref(&self.0)), stop, report)?;
        let append =
            if may_be_there { minim_store::append_line_once } else { minim_store::append_line };
        Ok(append(&self.0, line)?)
    }

    /// The last line that reports what `line` does, perhaps from another run.
    pub(crate) fn find_equivalent(&self, line: &str) -> Result<Option<String>, Error> {
        let findings = |line: &[u8]| {
            serde_json::from_slice::<Value>(line)
                .ok()
                .map(|result| FINDINGS.map(|key| result[key].clone()))
        };
        let (wanted, mut found) = (findings(line.as_bytes()), None);
        let mut search = || {
            for old in BufReader::new(File::open(&self.0)?).split(b'\n') {
                let old = old?;
                if findings(&old) == wanted {
                    found = String::from_utf8(old.trim_ascii_end().to_vec()).ok();
                }
            }
            Ok(())
        };
        match search() {
            Err(error) if std::io::Error::kind(&error) != ErrorKind::NotFound => {
                Err(minim_store::Error::io("read", &self.0)(error).into())
            }
            _ => Ok(found),
        }
    }
}
