//! What a user can choose about a test.

use std::time::Duration;

use minim_job::Fault;
use minim_mersenne::Exponent;

use crate::lucas_lehmer::state::last_iteration;
use crate::{Error, ResidueType};

/// The card pauses for each copy, and at the exponents of GIMPS the fastest takes minutes for this many iterations.
const LOG_EVERY: u64 = 1_000_000;

#[derive(Clone, Debug)]
pub struct TestOptions {
    /// The shift for a Lucas-Lehmer test to start with, in place of a random one. A resumed test
    /// keeps its own.
    pub shift: Option<u64>,
    /// An iteration at which to stop.
    pub iterations: Option<u64>,
    pub fault: Option<Fault>,
    /// The time between slow checks. A Jacobi check also waits for the one before it, and a
    /// Gerbicz check for the end of its block; those may come sooner too.
    pub check_interval: Duration,
    /// The iterations between interim residues, or 0 for none.
    pub log_every: u64,
    /// What a PRP test reports.
    pub residue_type: ResidueType,
}

impl Default for TestOptions {
    fn default() -> Self {
        let (check_interval, residue_type) = (Duration::from_secs(3600), ResidueType::default());
        Self {
            shift: None,
            iterations: None,
            fault: None,
            check_interval,
            log_every: LOG_EVERY,
            residue_type,
        }
    }
}

impl TestOptions {
    /// The iteration at which a run ends, of any job whose last iteration is `last`.
    pub fn goal_up_to(&self, last: u64) -> u64 {
        last.min(self.iterations.unwrap_or(u64::MAX))
    }

    /// Refuses options that make no sense for the Lucas-Lehmer test of `exponent`.
    pub fn validate(&self, exponent: Exponent) -> Result<(), Error> {
        match self.shift {
            Some(shift) if shift >= exponent.get() => Err(Error::ShiftTooLarge { shift, exponent }),
            _ => self.validate_up_to(last_iteration(exponent)),
        }
    }

    /// Refuses options that make no sense for any job whose last iteration is `last`.
    pub fn validate_up_to(&self, last: u64) -> Result<(), Error> {
        let goal = self.goal_up_to(last);
        match self.fault {
            Some(Fault { at: iteration, .. }) if iteration > goal || goal == 0 => {
                Err(Error::FaultOutOfReach { iteration, goal })
            }
            _ => Ok(()),
        }
    }
}
