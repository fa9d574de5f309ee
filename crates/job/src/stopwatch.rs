//! Time that leaves out a suspension, so that Ctrl-Z is neither a hang nor a slow phase.

use std::time::{Duration, Instant};

/// The most that is counted between two readings.
const MAX_GAP: Duration = Duration::from_millis(250);

/// It must be read several times a second: a longer gap is taken for a suspension.
pub struct Stopwatch {
    elapsed: Duration,
    last_read: Instant,
}

impl Default for Stopwatch {
    fn default() -> Self {
        Self { elapsed: Duration::ZERO, last_read: Instant::now() }
    }
}

impl Stopwatch {
    pub fn elapsed(&mut self) -> Duration {
        let before = std::mem::replace(&mut self.last_read, Instant::now());
        self.elapsed += (self.last_read - before).min(MAX_GAP);
        self.elapsed
    }
}
