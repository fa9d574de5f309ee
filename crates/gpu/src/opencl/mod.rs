//! The backend for cards of any make, on opencl3.
//!
//! It asks for no more than OpenCL 1.2, where a kernel cannot follow a raw address. So each
//! allocation's address is only a number, which its queue turns back into a buffer at a launch.

mod arithmetic;
mod device;
mod driver;
mod kernel;
mod memory;
mod queue;
mod source;
mod stream;
mod transfer;
mod twins;
#[cfg(vkfft)]
mod vkfft;

pub(crate) use device::devices;
pub use device::environment;
pub(crate) use stream::Stream;
pub(crate) use transfer::Copies;
