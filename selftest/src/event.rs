//! All that happens to a card, as its worker reports it and as the log keeps it.

use std::ops::AddAssign;

use minim_topology::Telemetry;
use serde::{Deserialize, Serialize};

use crate::{Mismatch, Phase, Replay};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub(crate) enum Event {
    Started {
        process: u32,
    },
    /// One more stream is set up, to do this `work`. LL also names the `phase` that times it alone,
    /// unless an earlier release wrote the log.
    Prepared {
        work: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        phase: Option<Phase>,
    },
    Began {
        phase: Phase,
    },
    Progress(Progress),
    Ended {
        phase: Phase,
    },
    Sensors(Telemetry),
    /// A wrong answer. It is sent at once, since the machine may not survive its replay.
    Wrong {
        number: u64,
        #[serde(flatten)]
        mismatch: Mismatch,
    },
    Replayed {
        number: u64,
        replay: Replay,
    },
    /// The card has hung, crashed or failed a start-up check, and can do no more.
    Broke {
        cause: String,
    },
    CouldNotRun {
        cause: String,
    },
    Interrupted,
    /// The card has reached the temperature at which it was to stop.
    TooHot {
        celsius: u32,
    },
    Finished,
}

impl Event {
    /// Whether the card's test ends with it.
    pub(crate) fn is_last(&self) -> bool {
        matches!(
            self,
            Self::Broke { .. }
                | Self::CouldNotRun { .. }
                | Self::Interrupted
                | Self::TooHot { .. }
                | Self::Finished
        )
    }
}

/// What a phase has done since its last such event.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Progress {
    /// The work of the phase's main workload, in its own units, and the time that it took.
    pub(crate) done: u64,
    pub(crate) took_seconds: f64,
    pub(crate) verified: VerifiedWork,
}

/// Work whose answers were right.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct VerifiedWork {
    /// Comparisons with an expected value: a residue, a checksum, a pass over memory or a copy.
    pub checks: u64,
    pub iterations: u64,
    /// Candidate factors, after sieving.
    pub candidates: u64,
    /// Bytes of device memory read back.
    pub memory_bytes: u64,
    /// Bytes copied, in both directions together.
    pub copied_bytes: u64,
}

impl AddAssign for VerifiedWork {
    fn add_assign(&mut self, more: Self) {
        self.checks += more.checks;
        self.iterations += more.iterations;
        self.candidates += more.candidates;
        self.memory_bytes = self.memory_bytes.saturating_add(more.memory_bytes);
        self.copied_bytes += more.copied_bytes;
    }
}
