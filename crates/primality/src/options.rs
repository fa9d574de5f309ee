//! What a user can choose about a test.

use std::time::Duration;

use minim_mersenne::Exponent;

use crate::state::last_iteration;
use crate::{Error, Fault};

/// How to run a test.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The shift to start with, in place of a random one. A resumed test keeps its own.
    pub shift: Option<u64>,
    /// An iteration at which to stop.
    pub iterations: Option<u64>,
    /// A fault to inject.
    pub fault: Option<Fault>,
    /// The least time between Jacobi checks.
    pub check_interval: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            shift: None,
            iterations: None,
            fault: None,
            check_interval: Duration::from_secs(3600),
        }
    }
}

impl Options {
    /// The iteration at which a run of `exponent` ends.
    pub fn goal(&self, exponent: Exponent) -> u64 {
        last_iteration(exponent).min(self.iterations.unwrap_or(u64::MAX))
    }

    /// Refuses options that make no sense for `exponent`.
    pub fn validate(&self, exponent: Exponent) -> Result<(), Error> {
        let goal = self.goal(exponent);
        match (self.shift, self.fault) {
            (Some(shift), _) if shift >= exponent.get() => {
                Err(Error::ShiftTooLarge { shift, exponent })
            }
            (_, Some(Fault { iteration, .. })) if iteration > goal || goal == 0 => {
                Err(Error::FaultOutOfReach { iteration, goal })
            }
            _ => Ok(()),
        }
    }
}
