//! How one lane spends a phase: in slices of a set length, with pauses where the phase has them.

use std::sync::MutexGuard;
use std::thread;
use std::time::{Duration, Instant};

use minim_job::Meter;

use super::rhythm;
use super::stint::Crew;
use crate::Phase;

pub(crate) struct Pace<'a> {
    crew: &'a Crew,
    card: Option<MutexGuard<'a, ()>>,
    /// New in each phase, since the same work is far slower beside other work.
    meter: Meter,
    slice_start: Instant,
    /// A replay goes on although the test is ending.
    pub(super) is_replay: bool,
}

impl<'a> Pace<'a> {
    pub(super) fn new(crew: &'a Crew) -> Self {
        Self {
            crew,
            card: None,
            meter: Meter::default(),
            slice_start: Instant::now(),
            is_replay: false,
        }
    }

    pub(super) fn await_card(&mut self) {
        self.card = self.crew.await_card();
    }

    /// Lets another lane have the card, while this one checks its answer.
    pub(crate) fn yield_card(&mut self) {
        self.card = None;
    }

    /// Waits out any idle gap, and returns how many steps to take, or none if the test is ending.
    pub(crate) fn begin_slice(&mut self, most_steps: u64) -> Option<u64> {
        let stint = &self.crew.stint;
        while stint.phase == Phase::Bursts && rhythm::is_idle(stint.elapsed(), stint.length) {
            thread::sleep(Duration::from_millis(1));
        }
        self.slice_start = Instant::now();
        (self.is_replay || !stint.is_halted())
            .then(|| self.meter.steps_in(self.crew.slice()).min(most_steps))
    }

    /// Notes the slice's `steps`, which came to `done` of the rig's units.
    pub(crate) fn end_slice(&mut self, steps: u64, done: u64) {
        self.meter.record(steps, self.slice_start.elapsed());
        self.crew.stint.note_done(self.crew.rig, done);
    }

    /// Whether so many more steps would be done by about the phase's end.
    pub(crate) fn has_time_for(&self, steps: u64) -> bool {
        let (stint, needed) =
            (&self.crew.stint, self.meter.recent_step_time().mul_f64(steps as f64));
        stint.elapsed() + needed <= stint.deadline()
    }
}
