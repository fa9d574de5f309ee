//! What happens at the goal: the last checks, the recomputed ending of a prime, and the outcome.

use std::sync::Arc;
use std::time::Duration;

use minim_job::{Event, Report};
use minim_mersenne::Res64;

use super::LucasLehmer;
use crate::state::{State, last_iteration};
use crate::trouble::Failure;
use crate::{Error, Outcome, Status};

impl LucasLehmer {
    /// At the goal: checks the last state, and gives the outcome once nothing more can change it.
    pub(super) fn conclude(
        &mut self,
        slice: Duration,
        report: Report,
    ) -> Result<Option<Outcome>, Error> {
        self.gauge.pause();
        let Some(ending) = self.ending.clone() else { return self.take_ending(report) };
        let is_last = ending.iteration == last_iteration(self.exponent);
        // Any zeroed residue would pass for a prime's, so what is checked is a state before it.
        let claims_prime = is_last && ending.residue.is_zero();
        let subject = if claims_prime { self.history.good.clone() } else { ending.clone() };
        if self.check.is_none() {
            self.begin_check(subject.clone());
        }
        if self.finish_check(slice, report)?.is_none_or(|passed| passed != subject) {
            return Ok(None);
        }
        if !claims_prime {
            // The test does not apply to 2^2 − 1, which is 3.
            let verdict = if self.exponent.get() == 2 { Status::Prime } else { Status::Composite };
            return Ok(Some(
                self.outcome(&ending, if is_last { verdict } else { Status::Partial }),
            ));
        }
        report(Event::Notice(format!(
            "the final residue is 0: recomputing from iteration {} with another shift",
            subject.iteration
        )));
        self.unconfirmed_prime = self.ending.take();
        self.load(&State {
            shift: (subject.shift + 1) % self.exponent.get(),
            ..State::clone(&subject)
        })?;
        Ok(None)
    }

    /// Applies the instant checks at the goal. Only a whole test or a rehearsal waits for more.
    fn take_ending(&mut self, report: Report) -> Result<Option<Outcome>, Error> {
        if !self.finish_capture(Duration::MAX, report)? {
            return Ok(None);
        }
        let state = Arc::new(self.snapshot()?());
        match self.unconfirmed_prime.take() {
            _ if state.has_collapsed() => self.fail(state.iteration, Failure::Collapsed, report)?,
            Some(first) if state.residue.is_zero() => {
                return Ok(Some(self.outcome(&first, Status::Prime)));
            }
            Some(_) => self.fail(state.iteration, Failure::FalsePrime, report)?,
            None if state.iteration < last_iteration(self.exponent)
                && self.options.fault.is_none() =>
            {
                self.history.good = state;
                return self.end_at_good().map(Some);
            }
            None => self.ending = Some(state),
        }
        Ok(None)
    }

    pub(super) fn end_at_good(&self) -> Result<Outcome, Error> {
        self.history.save_good()?;
        Ok(self.outcome(&self.history.good, Status::Partial))
    }

    fn outcome(&self, state: &State, status: Status) -> Outcome {
        let (reached, errors) = ((state.iteration, &state.residue), self.history.errors);
        let outcome = self.gauge.outcome(self.engine.as_ref(), self.resumed_from, reached, errors);
        let res64 = if status == Status::Prime { Res64(0) } else { outcome.res64 };
        Outcome { status, res64, shift: state.shift, ..outcome }
    }
}
