//! The formats of GIMPS: the lines in which results are reported to PrimeNet.

mod result;

pub use result::{Author, LlResult};
