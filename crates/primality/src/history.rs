//! The states that a test can go back to, in memory and as checkpoints.

use std::path::PathBuf;
use std::sync::Arc;

use minim_job::{Event, Report};
use minim_squaring::Engine;
use minim_store::{Format, Generation, Generations};

use crate::trouble::{Failure, Retreat, Trouble};
use crate::{Error, ErrorCounts};

/// A point of a test, as a checkpoint holds it.
pub(crate) trait Saved: PartialEq + Sized {
    fn iteration(&self) -> u64;

    fn encode(&self, errors: ErrorCounts) -> Vec<u8>;

    /// Reads a body that should hold `iteration` of the test that this state begins.
    fn decode_later(&self, body: &[u8], iteration: u64) -> Result<(Self, ErrorCounts), String>;
}

/// The saved work of one test. Whoever uses it holds that test's lock.
#[derive(Clone, Debug)]
pub struct Checkpoints(Generations);

impl Checkpoints {
    /// Those of a Lucas-Lehmer test, in `folder`.
    pub fn new(folder: PathBuf) -> Self {
        Self(Generations::new(folder, Format::new("ll", 1)))
    }

    /// Those of a PRP test or a certification, in `folder`.
    pub fn of_squarings(folder: PathBuf) -> Self {
        Self(Generations::new(folder, Format::new("prp", 1)))
    }

    /// The files themselves.
    pub fn generations(&self) -> &Generations {
        &self.0
    }

    pub(crate) fn save(
        &self,
        state: &impl Saved,
        errors: ErrorCounts,
        verified: bool,
    ) -> Result<(), minim_store::Error> {
        self.0.save(Generation::new(state.iteration(), verified), &[&state.encode(errors)])
    }
}

pub(crate) struct History<S> {
    /// The newest state that passed the instant checks.
    pub(crate) good: Arc<S>,
    /// Up to two states that passed the slow check, Jacobi's or Gerbicz's, the newest last.
    verified: Vec<Arc<S>>,
    pub(crate) seed: Arc<S>,
    /// Where states are saved, if they may be.
    pub(crate) checkpoints: Option<Checkpoints>,
    pub(crate) errors: ErrorCounts,
}

impl<S: Saved> History<S> {
    /// Takes up the furthest whole checkpoint that is not past `goal`, or else starts from `seed`.
    pub(crate) fn resume(
        seed: S,
        checkpoints: Option<Checkpoints>,
        goal: u64,
        report: Report,
    ) -> Result<Self, Error> {
        let seed = Arc::new(seed);
        let mut history = Self {
            good: seed.clone(),
            verified: Vec::new(),
            seed,
            checkpoints: None,
            errors: ErrorCounts::default(),
        };
        let Some(Checkpoints(files)) = &checkpoints else { return Ok(history) };

        let sound = files.load(
            goal,
            |generation, body| history.seed.decode_later(body, generation.progress),
            |error| report(Event::Warning(format!("{error}; passing over it"))),
        )?;
        let furthest = sound.first().map_or(0, |(generation, _)| generation.progress);
        for (generation, (state, errors)) in sound.into_iter().rev() {
            if generation.progress <= goal {
                (history.good, history.errors) = (Arc::new(state), errors);
                history.verified.extend(generation.verified.then(|| history.good.clone()));
            }
        }
        if furthest > goal {
            report(Event::Notice(format!(
                "saved work has reached iteration {furthest}, so this run leaves it alone"
            )));
        } else {
            history.checkpoints = checkpoints;
        }
        Ok(history)
    }

    /// Writes the last good state as a checkpoint, unless nothing could be gained from it.
    pub(crate) fn save_good(&self) -> Result<(), minim_store::Error> {
        match &self.checkpoints {
            Some(files) if self.good.iteration() > 0 => {
                files.save(self.good.as_ref(), self.errors, self.is_verified(&self.good))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn is_verified(&self, state: &S) -> bool {
        state.iteration() == 0 || self.verified.iter().any(|verified| **verified == *state)
    }

    /// Notes that `state` has passed the slow check. Returns whether that is news.
    pub(crate) fn note_verified(&mut self, state: Arc<S>) -> bool {
        let is_news = !self.is_verified(&state);
        if is_news {
            self.verified.drain(..self.verified.len().saturating_sub(1));
            self.verified.push(state);
        }
        is_news
    }

    /// The same, and saves it as verified.
    pub(crate) fn verify(&mut self, state: Arc<S>) -> Result<(), minim_store::Error> {
        match (self.note_verified(state.clone()), &self.checkpoints) {
            (true, Some(files)) => files.save(state.as_ref(), self.errors, true),
            _ => Ok(()),
        }
    }

    /// Counts a failure that was seen at `iteration`, and chooses the state and the engine to go on
    /// with. The caller then loads the last good state.
    pub(crate) fn fail(
        &mut self,
        trouble: &mut Trouble,
        engine: &mut Box<dyn Engine>,
        iteration: u64,
        failure: Failure,
        report: Report,
    ) -> Result<Retreat, Error> {
        failure.count_in(&mut self.errors);
        let retreat = trouble.note(iteration, failure)?;
        warn_of(self.retreat(retreat, iteration), report);
        let mut plan = format!("going back to iteration {}", self.good.iteration());
        if retreat == Retreat::LastGoodOnSaferEngine {
            // The device may have no room for the longer engine, which would end the run.
            warn_of(self.save_good(), report);
            *engine = engine.safer()?;
            plan += &format!(", on the {} engine at FFT length {}", engine.kind(), engine.length());
        }
        report(Event::Warning(format!("by iteration {iteration}, {failure}; {plan}")));
        Ok(retreat)
    }

    /// Makes the state that `retreat` names the last good one, after a failure seen at `failed_at`.
    ///
    /// Checkpoints that are now in doubt go. A verified one goes only if it has failed itself, so
    /// that no run of failures can cost more than the unverified work.
    fn retreat(&mut self, retreat: Retreat, failed_at: u64) -> Result<(), minim_store::Error> {
        if matches!(retreat, Retreat::LastGood | Retreat::LastGoodOnSaferEngine) {
            return Ok(());
        }
        self.verified.retain(|state| state.iteration() < failed_at);
        if retreat == Retreat::OlderVerified {
            self.verified.truncate(1);
        }
        self.good = self.verified.last().unwrap_or(&self.seed).clone();
        let in_doubt = |generation: Generation| match generation.verified {
            true => generation.progress >= failed_at,
            false => generation.progress > self.good.iteration(),
        };
        self.checkpoints.as_ref().map_or(Ok(()), |Checkpoints(files)| files.discard(in_doubt))
    }
}

/// A disk that refuses must not stop the work, which may yet find room.
pub(crate) fn warn_of(saved: Result<(), minim_store::Error>, report: Report) {
    if let Err(error) = saved {
        report(Event::Warning(format!(
            "{error}; earlier checkpoints are whole, and the test goes on"
        )));
    }
}
