//! The GPU core.
//!
//! A [`DeviceChoice`] picks a [`Device`], whose [`Limits`] are all that a plan may know of it.
//! Opening it gives a [`Backend`]: one stream of work, which compiles a [`Program`] into
//! [`Kernel`]s, allocates [`Buffer`]s and records [`Graph`]s. CUDA's libraries are loaded at run
//! time, so that everything else works without them.

mod backend;
mod buffer;
mod cache;
mod choice;
#[allow(unsafe_code, reason = "this module is the boundary to CUDA")]
mod cuda;
mod error;
mod limits;

pub use backend::{Backend, Graph, Grid, Kernel, Memory, Program, RealFft, Staged};
pub use buffer::Buffer;
pub use choice::{DeviceChoice, DeviceChoiceError};
pub use cuda::{Compiled, Device, Library, PeerAccess, Survey, Transfer, compile, survey};
pub use error::Error;
pub use limits::Limits;
