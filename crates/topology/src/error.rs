//! What can keep a topology from being learned or used.

use std::io;
use std::path::PathBuf;

use minim_job::{Blame, Blamed};

use crate::CpuList;

/// A failure of the driver, or a request that cannot be met.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Gpu(#[from] minim_gpu::Error),
    #[error("cannot read {}: {cause}; check the path and its permissions", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{} is larger than the limit of {} MiB: keep only the matrix or the outcome", path.display(), max_bytes >> 20)]
    TooLarge { path: PathBuf, max_bytes: u64 },
    #[error(
        "{} is not a topology: {problem}. Save one with `minim topology --json`, \
         `nvidia-smi topo -m` or `rocm-smi --showtopo`",
        path.display()
    )]
    Malformed { path: PathBuf, problem: String },
    #[error("there is no GPU {wanted}; the topology has {present}")]
    NoSuchDevice { wanted: String, present: String },
    #[error("GPU {index} is chosen twice: name it once")]
    ChosenTwice { index: usize },
    #[error("a topology holds only GPUs: choose them by index, by UUID or as opencl:N")]
    NotAGpu,
    #[error(
        "the topology has no GPU: run `minim doctor` to see why, or read another machine's with --from"
    )]
    NoGpu,
    #[error("the CPUs near GPU {index} are unknown: list the machine's CPUs with --cpus")]
    UnknownCpus { index: usize },
    #[error(
        "the list of CPUs near GPU {index} may be cut off after {first}, since nvidia-smi prints only \
         six entries: complete it from `lscpu`, save the node with `minim topology --json`, or keep \
         --cpus to those listed"
    )]
    CpusCutOff { index: usize, first: CpuList },
    #[error("every CPU that is allowed here ({allowed}) is reserved: leave at least one")]
    AllReserved { allowed: CpuList },
    #[error(
        "more tasks than cores: {tasks} to place near GPU {gpus}, where the usable cores number \
         {cores} (CPUs: {})",
        if cpus.is_empty() { "none".into() } else { cpus.to_string() }
    )]
    TooFewCores { gpus: String, tasks: usize, cores: usize, cpus: CpuList },
}

impl Blamed for Error {
    fn blame(&self) -> Blame {
        match self {
            Self::Gpu(error) => error.blame(),
            Self::NoGpu | Self::NoSuchDevice { .. } => Blame::Device,
            Self::Unreadable { .. }
            | Self::TooLarge { .. }
            | Self::Malformed { .. }
            | Self::ChosenTwice { .. }
            | Self::NotAGpu
            | Self::UnknownCpus { .. }
            | Self::CpusCutOff { .. }
            | Self::AllReserved { .. }
            | Self::TooFewCores { .. } => Blame::Input,
        }
    }
}
