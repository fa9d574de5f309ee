//! What can keep bandwidth from being measured.

use minim_job::{Blame, Blamed};

use super::Route;

/// A failure of a GPU, a copy that went wrong, or a request that cannot be met.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Gpu(#[from] minim_gpu::Error),
    #[error(transparent)]
    Topology(#[from] minim_topology::Error),
    #[error("there is no GPU to measure. Run `minim doctor` to see why")]
    NoGpu,
    #[error("there is no GPU {index} to measure; the choice is {present}")]
    NoSuchDevice { index: usize, present: String },
    #[error("--source and --destination must differ, but both are GPU {index}")]
    SameDevice { index: usize },
    #[error("--source and --destination go only with --type peer-to-peer or peer-both-ways")]
    PairWithoutPeers,
    #[error("P2P is not supported for {route}")]
    NoP2p { route: Route },
    #[error(
        "copies of {bytes} bytes do not fit: GPU {index} has {memory_bytes} bytes of memory, \
         and the route \"{route}\" needs {} of that size on it",
        if route.direction.buffers() == 1 { "one buffer" } else { "two buffers" }
    )]
    TooLarge { route: Route, bytes: u64, index: usize, memory_bytes: u64 },
    #[error(
        "a copy of {bytes} bytes ({route}) did not arrive intact: \
         byte {offset} is {found:#04x}, not {sent:#04x}"
    )]
    Corrupt { route: Route, bytes: u64, offset: usize, sent: u8, found: u8 },
}

impl Blamed for Error {
    fn blame(&self) -> Blame {
        match self {
            Self::Gpu(error) => error.blame(),
            Self::Topology(error) => error.blame(),
            Self::SameDevice { .. } | Self::PairWithoutPeers | Self::TooLarge { .. } => {
                Blame::Input
            }
            Self::NoGpu | Self::NoSuchDevice { .. } => Blame::Device,
            Self::NoP2p { .. } => Blame::Mismatch,
            Self::Corrupt { .. } => Blame::WrongAnswer,
        }
    }
}
