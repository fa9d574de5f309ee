//! The file of `--plot`.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use crate::failure::{Failure, Status};

/// A file that is made first, so that no measurement is lost for want of it.
pub(crate) struct PlotFile<'a>(&'a Path, File);

impl<'a> PlotFile<'a> {
    pub(crate) fn create(path: &'a Path) -> Result<Self, Failure> {
        Ok(Self(path, File::create(path).map_err(|error| unwritable(path, error))?))
    }

    pub(crate) fn write(mut self, svg: &str) -> Result<(), Failure> {
        self.1.write_all(svg.as_bytes()).map_err(|error| unwritable(self.0, error))
    }
}

fn unwritable(path: &Path, error: std::io::Error) -> Failure {
    Failure::new(Status::CouldNotRun, format_args!("cannot write {}: {error}", path.display()))
}
