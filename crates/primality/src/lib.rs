//! The Lucas-Lehmer test: with s₀ = 4 and sᵢ₊₁ = sᵢ² − 2, the number 2^p − 1 is prime exactly when
//! it divides sₚ₋₂.
//!
//! [`LucasLehmer`] is that test as a job, on any engine. It checks its work as it goes, goes back
//! when a check fails, and keeps checkpoints. It knows no FFT and no device.

mod background;
mod error;
mod fault;
mod history;
mod lucas_lehmer;
mod options;
mod outcome;
mod state;
mod trouble;

pub use error::Error;
pub use fault::Fault;
pub use history::Checkpoints;
pub use lucas_lehmer::LucasLehmer;
pub use options::Options;
pub use outcome::{ErrorCounts, Outcome, Status};
