//! Time that leaves out a suspension, so that Ctrl-Z is neither a hang nor a slow phase.

use std::time::{Duration, Instant};

/// Its owner looks several times as often as this, unless the process has been stopped.
const LONGEST_GAP: Duration = Duration::from_millis(250);

pub(crate) struct Stopwatch {
    elapsed: Duration,
    last_look: Instant,
}

impl Stopwatch {
    pub(crate) fn start() -> Self {
        Self { elapsed: Duration::ZERO, last_look: Instant::now() }
    }

    pub(crate) fn look(&mut self) -> Duration {
        let before = std::mem::replace(&mut self.last_look, Instant::now());
        self.elapsed += (self.last_look - before).min(LONGEST_GAP);
        self.elapsed
    }
}
