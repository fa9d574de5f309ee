//! The check at the end of a block, and going back when anything fails.

use std::time::Duration;

use minim_job::Report;
use minim_squaring::Step;

use super::captures::Keep;
use super::{Chain, EXPECTED, End, PARKED, PRODUCT, SEED};
use crate::Error;
use crate::history::warn_of;
use crate::trouble::{Failure, Trouble};

impl Chain {
    pub(super) fn begin_check(&mut self) -> Result<(), Error> {
        self.engine.hold(PARKED)?;
        self.engine.recall(PRODUCT)?;
        self.check = Some(self.block());
        Ok(())
    }

    /// Squares the product for about `slice`, and after the last of the `left` squarings, judges.
    pub(super) fn continue_check(
        &mut self,
        left: u64,
        slice: Duration,
        report: Report,
    ) -> Result<Option<End>, Error> {
        let count = self.gauge.steps_in(slice).min(left);
        self.check = Some(left - count).filter(|&left| left > 0);
        let failure = match self.engine.square(count, Step::Square)?.suspicion {
            Some(suspicion) => Some(Failure::Suspect(suspicion)),
            None if self.check.is_some() => {
                report(self.gauge.progress(self.iteration, self.goal));
                return Ok(None);
            }
            None => self.compare_sides()?,
        };
        match failure {
            Some(failure) => self.fail(failure, report).map(|()| None),
            None => self.pass(report),
        }
    }

    /// With D^(2^L) in the engine, compares x₀ times that with D · x.
    fn compare_sides(&mut self) -> Result<Option<Failure>, Error> {
        let engine = self.engine.as_mut();
        let expected = engine.multiply(SEED)?;
        engine.hold(EXPECTED)?;
        engine.recall(PRODUCT)?;
        let found = engine.multiply(PARKED)?;
        let value = engine.snapshot()?.into_residue();
        Ok(match expected.suspicion.or(found.suspicion) {
            Some(suspicion) => Some(Failure::Suspect(suspicion)),
            None if value.is_zero() => Some(Failure::Zeroed),
            None => (!engine.equals(EXPECTED)?).then_some(Failure::Gerbicz(value.res64())),
        })
    }

    fn pass(&mut self, report: Report) -> Result<Option<End>, Error> {
        if let Some(ending) = self.ending.take() {
            self.history.note_verified(ending.clone());
            if self.goal < self.last {
                return self.end_at_good(report).map(Some);
            }
            // A proof takes minutes, and a kill in them must find this state.
            warn_of(self.save_good(report), report);
            return Ok(Some(End { outcome: self.outcome(), last: Some(ending.residue.clone()) }));
        }
        // New ground ends a stretch of trouble. Old ground must not, or the chain could circle.
        if self.iteration > self.furthest_verified {
            (self.furthest_verified, self.trouble) = (self.iteration, Trouble::default());
        }
        self.schedule.note_pass(self.iteration);
        self.engine.recall(PARKED)?;
        self.capture_state(Keep::Verified, report).map(|()| None)
    }

    /// Counts a failure that was seen just now, and goes back.
    pub(super) fn fail(&mut self, failure: Failure, report: Report) -> Result<(), Error> {
        // A state captured before the failure may be the best one to go back to.
        if self.finish_capture(Duration::MAX, report)? {
            self.go_back(self.iteration, failure, report)?;
        }
        Ok(())
    }

    /// No capture may be under way.
    pub(super) fn go_back(
        &mut self,
        failed_at: u64,
        failure: Failure,
        report: Report,
    ) -> Result<(), Error> {
        self.history.fail(&mut self.trouble, &mut self.engine, failed_at, failure, report)?;
        let good = self.history.good.clone();
        self.schedule = self.schedule.after_failure(good.block, good.iteration);
        self.schedule.hasten(failed_at.max(good.iteration + 1));
        self.load(&good)
    }
}
