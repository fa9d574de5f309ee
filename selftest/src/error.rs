//! Requests that are refused before any work. Whatever goes wrong later is part of the outcome.

use std::path::PathBuf;

use minim_job::{Blame, Blamed};
use minim_squaring::EngineKind;

use crate::Phase;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the phase {phase} needs a GPU: the CPU has {}", Phase::list(Phase::on_cpu()))]
    NeedsGpu { phase: Phase },
    #[error("{device} cannot run the phase {phase}: it has {}", Phase::list(others.iter().copied()))]
    NotOnDevice { phase: Phase, device: String, others: Vec<Phase> },
    #[error(
        "the {engine} engine does not run on {device}: leave out --engine, or choose another --device"
    )]
    WrongEngine { engine: EngineKind, device: String },
    #[error("{flag} must be longer than zero")]
    NoTime { flag: &'static str },
    #[error(
        "the temperature of {device} cannot be read, so --max-temperature could not stop it: leave \
         that out, or choose another --device"
    )]
    NoTemperature { device: String },
    #[error(transparent)]
    Unwritable(#[from] minim_store::Error),
    #[error("{} is given for two of --log, --plot and --baseline: each needs its own file", path.display())]
    SameFile { path: PathBuf },
    #[error("cannot use {} as a baseline: {cause}. Give the --log of an earlier self-test", path.display())]
    Baseline { path: PathBuf, cause: String },
}

impl Blamed for Error {
    fn blame(&self) -> Blame {
        Blame::Input
    }
}
