//! How a test ends.

use minim_mersenne::{Exponent, Res64};
use serde::{Deserialize, Serialize};

/// What is known of the number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// The test finished, and the number is prime.
    Prime,
    /// The test finished, and the number is composite.
    Composite,
    /// The test stopped before its end.
    Partial,
    /// A PRP test finished, and the number is almost certainly prime.
    ProbablePrime,
    /// A certification finished, which says nothing of the number.
    Complete,
}

/// The errors that a test has caught and undone, over all its runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ErrorCounts {
    /// Round-off that was too high.
    pub roundoff: u32,
    /// Failed Jacobi checks.
    pub jacobi: u32,
    /// Residues that had collapsed to 0 or ±2.
    pub zeroed: u32,
    /// NaNs, and all else that an engine reported.
    pub invalid: u32,
    /// Failed Gerbicz checks. JSON leaves out a count of 0.
    #[serde(skip_serializing_if = "is_zero")]
    pub gerbicz: u32,
    /// Failures of the carry checksum, likewise.
    #[serde(skip_serializing_if = "is_zero")]
    pub checksum: u32,
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

impl ErrorCounts {
    pub fn total(self) -> u32 {
        self.roundoff + self.jacobi + self.zeroed + self.invalid + self.gerbicz + self.checksum
    }
}

/// The end of a run. Serialised, it is the outcome that `--json` prints.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestOutcome {
    pub exponent: Exponent,
    pub status: Status,
    /// The iteration at which the run ended.
    pub iteration: u64,
    /// The low bits of that iteration's residue, unshifted.
    pub res64: Res64,
    /// The iteration at which the run began.
    pub resumed_from: u64,
    /// The total of `error_counts`.
    pub errors: u32,
    pub error_counts: ErrorCounts,
    /// The mean time for an iteration of this run, with its checks and saves.
    pub us_per_iteration: f64,
    /// The name of the engine at the end.
    pub engine: String,
    /// Its length, in words.
    pub fft_length: u32,
    /// The shift at `iteration`.
    pub shift: u64,
    /// The largest round-off among the iterations that this run kept.
    pub roundoff: f64,
}
