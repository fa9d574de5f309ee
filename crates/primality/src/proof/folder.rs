//! Where a test's residues are: in its own folder, or in one that it has made under `proof-dir`.
//!
//! A file in the test's folder names the second kind, and so follows the test when that is set aside or
//! moved. Such a folder is made once. If it is missing later, its disk may only be unmounted, so that never
//! counts as the loss of a residue.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{self, Path, PathBuf};

use minim_job::{Event, Report};
use minim_store::{Error, Format};

use crate::PrpFiles;

const FORMAT: Format = Format::new("proof-dir", 1);

/// Within a test's own folder: its residues, or the file that says where else they are.
const RESIDUES: &str = "residues";
const RECORD: &str = "proof-dir";

#[derive(Clone)]
pub(super) struct ResidueFolder {
    pub(super) path: PathBuf,
    /// The file that names it, if it is outside the test's folder.
    record: Option<PathBuf>,
}

impl ResidueFolder {
    /// The one that `test` remembers. If that is missing, it may have been moved to the present `proof-dir`.
    pub(super) fn of(test: &PrpFiles) -> Result<Self, Error> {
        let record = test.folder.join(RECORD);
        let body = match FORMAT.read(&record) {
            Err(Error::Io { cause, .. }) if cause.kind() == io::ErrorKind::NotFound => {
                return Ok(Self { path: test.folder.join(RESIDUES), record: None });
            }
            body => body?,
        };
        let path = serde_json::from_slice::<OsString>(&body);
        let path = PathBuf::from(path.map_err(|error| Error::damaged(&record, error))?);
        let moved = test.proof_dir.as_ref().zip(path.file_name()).map(|(dir, name)| dir.join(name));
        let path = moved.filter(|moved| !path.is_dir() && moved.is_dir()).unwrap_or(path);
        Ok(Self { path, record: Some(record) })
    }

    /// The one that `test` goes on with from `iteration`, which must be within reach.
    pub(super) fn resume(test: &PrpFiles, iteration: u64, report: Report) -> Result<Self, Error> {
        let found = Self::of(test).and_then(|folder| folder.check().map(|()| folder));
        let is_elsewhere = |folder: &Self| {
            test.proof_dir.as_ref().is_some_and(|dir| {
                folder.path.parent().map(Path::canonicalize).and_then(Result::ok)
                    != dir.canonicalize().ok()
            })
        };
        match found {
            // A test at its start has nothing to lose.
            Ok(folder) if iteration == 0 && folder.path.is_dir() && is_elsewhere(&folder) => {
                folder.remove()?
            }
            Ok(folder) => return folder.remember(report),
            Err(error) if iteration == 0 || test.forced_power == Some(0) => {
                let folder = Self::of(test).map(|folder| folder.path.display().to_string());
                let cause = folder.map_or(error.to_string(), |it| format!("{it} is out of reach"));
                report(Event::Warning(format!("{cause}; the test has no more use for it")));
                minim_store::remove(&test.folder.join(RECORD))?;
            }
            Err(error) => return Err(error),
        }
        Self::of(test)
    }

    /// A new folder under the `proof-dir` of `test`, if it has that setting and is not bound to this one.
    pub(super) fn place(self, test: &PrpFiles, report: Report) -> Result<Self, Error> {
        let Some(dir) = test.proof_dir.as_ref().filter(|_| self.is_unused()) else {
            return Ok(self);
        };
        // Other work folders, and tests that were set aside, may have the same exponent there.
        let name = test.folder.file_name().unwrap_or_default().display();
        let path = dir.join(format!("{name}-{:016x}", fastrand::u64(..)));
        minim_store::create_folder(&test.folder)?;
        minim_store::create_folder(&path::absolute(&path).map_err(Error::io("find", &path))?)?;
        Self { path, record: Some(test.folder.join(RECORD)) }.remember(report)
    }

    fn is_unused(&self) -> bool {
        self.record.is_none() && minim_store::file_names(&self.path).is_ok_and(|it| it.is_empty())
    }

    fn remember(self, report: Report) -> Result<Self, Error> {
        let Some(record) = &self.record else { return Ok(self) };
        let path = self.path.canonicalize().map_err(Error::io("find", &self.path))?;
        let body = serde_json::to_vec(path.as_os_str()).expect("a path is plain data");
        if FORMAT.read(record).ok().as_ref() != Some(&body) {
            FORMAT.write(record, &[&body])?;
        }
        report(Event::Notice(format!("the proof's residues are in {}", path.display())));
        Ok(Self { path, ..self })
    }

    /// Fails, with an error that may pass, if it is outside the test's folder and is not there now.
    pub(super) fn check(&self) -> Result<(), Error> {
        let (Some(record), Err(cause)) = (&self.record, fs::read_dir(&self.path)) else {
            return Ok(());
        };
        Err(Error::io("reach the proof's residues in", &self.path)(io::Error::other(format!(
            "{cause}. Mount their disk or, if they are lost for good, delete {}",
            record.display()
        ))))
    }

    /// Makes it ready for a file. One outside is never made again: it would land under an empty mount point.
    pub(super) fn prepare(&self) -> Result<(), Error> {
        if self.record.is_some() { self.check() } else { minim_store::create_folder(&self.path) }
    }

    /// Removes the residues, and no other file. Wherever a crash falls, this can be done again.
    pub(super) fn remove(&self) -> Result<(), Error> {
        self.check()?;
        minim_store::remove_partial_files(&self.path)?;
        let names = minim_store::file_names(&self.path)?;
        for name in names.iter().filter(|name| name.parse::<u64>().is_ok()) {
            let path = self.path.join(name);
            fs::remove_file(&path).map_err(Error::io("remove", &path))?;
        }
        self.record.iter().try_for_each(|record| minim_store::remove(record))?;
        // An empty folder that stays does no harm.
        let _ = fs::remove_dir(&self.path);
        Ok(())
    }
}

impl PrpFiles {
    /// The folder of the residues from which the proof is made, as far as is known.
    pub fn residues(&self) -> PathBuf {
        ResidueFolder::of(self).map_or(self.folder.join(RESIDUES), |folder| folder.path)
    }

    /// The same, or the folder under which they will be if the test has yet to choose.
    pub(super) fn future_residues(&self) -> PathBuf {
        let is_unused = |_: &PathBuf| ResidueFolder::of(self).is_ok_and(|it| it.is_unused());
        self.proof_dir.clone().filter(is_unused).unwrap_or_else(|| self.residues())
    }

    /// Removes the residues, wherever they are.
    pub fn remove_residues(&self) -> Result<(), Error> {
        ResidueFolder::of(self)?.remove()
    }
}
