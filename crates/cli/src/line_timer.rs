//! When to write a line of progress: soon after a start, and then ever more rarely.

use std::time::Duration;

use minim_job::Timer;

const MAX_GAP: Duration = Duration::from_secs(5 * 60);

/// Each gap doubles, up to the longest.
pub(crate) struct LineTimer {
    timer: Timer,
    gap: Duration,
}

impl LineTimer {
    pub(crate) fn start(gap: Duration) -> Self {
        Self { timer: Timer::start(gap), gap }
    }

    /// Begins the present gap again.
    pub(crate) fn restart(&mut self) {
        self.timer.restart();
    }

    /// Whether a line is due, in which case the next gap begins.
    pub(crate) fn tick(&mut self) -> bool {
        let is_due = self.timer.has_expired();
        if is_due {
            *self = Self::start(MAX_GAP.min(2 * self.gap));
        }
        is_due
    }
}
