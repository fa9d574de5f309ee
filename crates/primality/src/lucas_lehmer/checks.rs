//! Checking while the engine works. A capture makes a state of its residue, applies the instant
//! checks and saves it. Hourly, a captured state also goes to the Jacobi check. Each has a thread of
//! its own, and any failure sends the engine back to a state in the history.

use std::sync::Arc;
use std::time::{Duration, Instant};

use minim_job::Report;

use super::LucasLehmer;
use crate::Error;
use crate::background::Background;
use crate::history::warn_of;
use crate::state::{State, last_iteration};
use crate::trouble::{Failure, Retreat};

impl LucasLehmer {
    /// The final state is never captured: whatever resumes must be able to recompute the ending.
    pub(super) fn begin_capture(&mut self, save: bool, report: Report) -> Result<(), Error> {
        if !self.finish_capture(Duration::MAX, report)?
            || self.iteration == last_iteration(self.exponent)
        {
            return Ok(());
        }
        let (snapshot, errors) = (self.snapshot()?, self.history.errors);
        let checkpoints = self.history.checkpoints.clone().filter(|_| save);
        self.capture = Some(Background::start(move || {
            let state = snapshot();
            let checkpoints = checkpoints.filter(|_| !state.has_collapsed());
            let saved =
                checkpoints.map_or(Ok(()), |checkpoints| checkpoints.save(&state, errors, false));
            (state, saved)
        }));
        Ok(())
    }

    /// Takes in a capture that ends within `patience`. Returns false if it sent the test back.
    pub(super) fn finish_capture(
        &mut self,
        patience: Duration,
        report: Report,
    ) -> Result<bool, Error> {
        let Some((state, saved)) = Background::take(&mut self.capture, patience) else {
            return Ok(true);
        };
        warn_of(saved, report);
        if state.has_collapsed() {
            self.fail(state.iteration, Failure::Collapsed, report)?;
            return Ok(false);
        }
        self.trouble.note_passed(state.iteration, false);
        // A redo is checked where it failed and not before, so that its failures can be compared.
        let is_due = if self.trouble.awaits_slow_check() {
            Some(state.iteration) >= self.trouble.iteration()
        } else {
            self.last_check.elapsed() >= self.options.check_interval
        };
        self.history.good = Arc::new(state);
        if is_due && self.check.is_none() {
            self.begin_check(self.history.good.clone());
        }
        Ok(true)
    }

    pub(super) fn begin_check(&mut self, state: Arc<State>) {
        self.last_check = Instant::now();
        self.check = Some(Background::start(move || {
            let passed = state.passes_jacobi();
            (state, passed)
        }));
    }

    /// Takes in a check that ends within `patience`, and returns its state if that passed.
    pub(super) fn finish_check(
        &mut self,
        patience: Duration,
        report: Report,
    ) -> Result<Option<Arc<State>>, Error> {
        let Some((state, passed)) = Background::take(&mut self.check, patience) else {
            return Ok(None);
        };
        // Only one thread may work on the checkpoints at a time.
        let undisturbed = self.finish_capture(Duration::MAX, report)?;
        if !passed {
            self.fail(state.iteration, Failure::Jacobi(state.residue.res64()), report)?;
        }
        if !passed || !undisturbed {
            return Ok(None);
        }
        self.trouble.note_passed(state.iteration, true);
        if state.iteration < last_iteration(self.exponent) {
            warn_of(self.history.verify(state.clone()), report);
        }
        Ok(Some(state))
    }

    /// Counts a failure that was seen at `iteration`, and goes back. No capture may be under way.
    pub(super) fn fail(
        &mut self,
        iteration: u64,
        failure: Failure,
        report: Report,
    ) -> Result<(), Error> {
        let retreat =
            self.history.fail(&mut self.trouble, &mut self.engine, iteration, failure, report)?;
        if matches!(retreat, Retreat::NewestVerified | Retreat::OlderVerified) {
            self.check = None;
        }
        (self.ending, self.unconfirmed_prime) = (None, None);
        self.load(&self.history.good.clone())
    }
}
