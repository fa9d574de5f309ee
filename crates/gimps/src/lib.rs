//! The formats of GIMPS and of the programs that volunteers run.
//!
//! A [`WorkFile`] holds [`Line`]s, some of which assign [`Work`]. An [`LlResult`] or a [`TfResult`]
//! is the line that reports it to PrimeNet. [`mfaktc`] reads that program's settings and checkpoints.

pub mod mfaktc;
mod result;
mod text;
mod work;

pub use result::{Author, LlResult, TfResult};
pub use text::{TextError, read_text};
pub use work::{Entry, Line, LineError, Work, WorkFile};
