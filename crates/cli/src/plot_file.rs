//! The file of `--plot`.

use std::path::Path;

use minim_store::OutputFile;

use crate::failure::{Failure, Result, Status};

pub(crate) struct PlotFile(OutputFile);

impl PlotFile {
    pub(crate) fn check(path: &Path) -> Result<Self> {
        OutputFile::check(path).map(Self).map_err(|error| Failure::new(Status::BadInput, error))
    }

    pub(crate) fn write(self, svg: &str) -> Result<()> {
        self.0.write(svg).map(drop).map_err(|error| Failure::new(Status::CouldNotRun, error))
    }
}
