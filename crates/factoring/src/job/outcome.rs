//! How a search ends.

use minim_mersenne::{Exponent, Factor};
use serde::{Deserialize, Serialize};

/// The end of a run. Serialised, it is the outcome that `--json` prints.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FactoringOutcome {
    pub exponent: Exponent,
    /// Every candidate is above 2^`bitlo`.
    pub bitlo: u32,
    /// Every candidate is below 2^`bithi`.
    pub bithi: u32,
    /// The prime factors found, ascending, with those of earlier runs.
    pub factors: Vec<Factor>,
    /// Those that were found too, but were known before.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub known_factors: Vec<Factor>,
    pub complete: bool,
    /// Whether the range was narrowed to some values of k, and so says nothing of the others.
    #[serde(default)]
    pub k_limited: bool,
    /// The mean speed of this run. It is 0 if no class was finished.
    pub ghz_days_per_day: f64,
    /// Whether work is left for a later run. A search that a factor ended has none.
    pub interrupted: bool,
    /// How often, in this run, a class failed a check and was redone.
    pub errors: u32,
    /// The name of the sieve and the tester.
    pub kernel: String,
}

impl FactoringOutcome {
    /// This outcome as that of a range which goes on, unsearched, to `bithi`.
    pub fn up_to(self, bithi: u32) -> Self {
        Self { bithi, complete: self.complete && self.bithi == bithi, ..self }
    }

    /// This stage and the `next` one, as one range. The later stage, being longer, gives the speed.
    pub fn followed_by(self, next: Self) -> Self {
        let timed = if next.ghz_days_per_day > 0.0 { &next } else { &self };
        Self {
            bitlo: self.bitlo,
            ghz_days_per_day: timed.ghz_days_per_day,
            factors: [self.factors, next.factors].concat(),
            known_factors: [self.known_factors, next.known_factors].concat(),
            complete: self.complete && next.complete,
            k_limited: self.k_limited || next.k_limited,
            errors: self.errors + next.errors,
            ..next
        }
    }
}
