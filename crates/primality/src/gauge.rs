//! Squaring in timed slices, and the figures that come of it: speed, round-off and progress.

use std::time::{Duration, Instant};

use minim_job::{Event, Meter, Progress};
use minim_mersenne::Residue;
use minim_squaring::{Engine, Step, Suspicion};

use crate::{Error, ErrorCounts, Outcome, Status};

#[derive(Default)]
pub(crate) struct Gauge {
    meter: Meter,
    /// Unset during a wait that is no part of an iteration's time.
    last_slice_end: Option<Instant>,
    roundoff: f64,
}

impl Gauge {
    /// How many iterations should take about `slice`.
    pub(crate) fn steps_in(&self, slice: Duration) -> u64 {
        self.meter.steps_in(slice)
    }

    /// Takes `count` steps. The time since the last ones counts as their overhead.
    pub(crate) fn square(
        &mut self,
        engine: &mut dyn Engine,
        count: u64,
        step: Step,
    ) -> Result<Option<Suspicion>, Error> {
        let start = Instant::now();
        self.meter.record_overhead(start - self.last_slice_end.unwrap_or(start));
        let health = engine.square(count, step)?;
        self.meter.record(count, *self.last_slice_end.insert(Instant::now()) - start);
        if health.suspicion.is_none() {
            self.roundoff = self.roundoff.max(health.roundoff);
        }
        Ok(health.suspicion)
    }

    /// Leaves the time until the next steps uncounted.
    pub(crate) fn pause(&mut self) {
        self.last_slice_end = None;
    }

    pub(crate) fn progress(&self, done: u64, goal: u64) -> Event {
        let mut progress = Progress::new(done.min(goal), goal, self.meter.recent_step_time());
        progress.roundoff = Some(self.roundoff);
        Event::Progress(progress)
    }

    /// The outcome of an unshifted run from `resumed_from` that stopped with `residue` at `iteration`.
    pub(crate) fn outcome(
        &self,
        engine: &dyn Engine,
        resumed_from: u64,
        (iteration, residue): (u64, &Residue),
        errors: ErrorCounts,
    ) -> Outcome {
        Outcome {
            exponent: residue.exponent(),
            status: Status::Partial,
            iteration,
            res64: residue.res64(),
            resumed_from,
            errors: errors.total(),
            error_counts: errors,
            us_per_iteration: self.meter.mean_step_time().as_nanos() as f64 / 1000.0,
            engine: engine.kind().to_string(),
            fft_length: engine.length().words(),
            shift: 0,
            roundoff: self.roundoff,
        }
    }
}
