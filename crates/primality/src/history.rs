//! The states that a test can go back to, in memory and as checkpoints.

use std::path::PathBuf;
use std::sync::Arc;

use minim_job::{Event, Report};
use minim_store::{Format, Generation, Generations};

use crate::state::State;
use crate::trouble::Retreat;
use crate::{Error, ErrorCounts};

const FORMAT: Format = Format::new("ll", 1);

/// The saved work of one test. Whoever uses it holds that test's lock.
#[derive(Clone, Debug)]
pub struct Checkpoints(Generations);

impl Checkpoints {
    /// Those in `folder`.
    pub fn new(folder: PathBuf) -> Self {
        Self(Generations::new(folder, FORMAT))
    }

    /// The files themselves.
    pub fn generations(&self) -> &Generations {
        &self.0
    }

    pub(crate) fn save(
        &self,
        state: &State,
        errors: ErrorCounts,
        verified: bool,
    ) -> Result<(), minim_store::Error> {
        let [header, residue] = state.encode(errors);
        self.0.save(Generation::new(state.iteration, verified), &[&header, &residue])
    }
}

pub(crate) struct History {
    /// The newest state that passed the instant checks.
    pub(crate) good: Arc<State>,
    /// Up to two states that passed the Jacobi check, the newest last.
    verified: Vec<Arc<State>>,
    seed: Arc<State>,
    /// Where states are saved, if they may be.
    pub(crate) checkpoints: Option<Checkpoints>,
    pub(crate) errors: ErrorCounts,
}

impl History {
    /// Takes up the furthest whole checkpoint that is not past `goal`, or else starts from `seed`.
    pub(crate) fn resume(
        seed: State,
        checkpoints: Option<Checkpoints>,
        goal: u64,
        report: Report,
    ) -> Result<Self, Error> {
        let (exponent, seed) = (seed.residue.exponent(), Arc::new(seed));
        let mut history = Self {
            good: seed.clone(),
            verified: Vec::new(),
            seed,
            checkpoints: None,
            errors: ErrorCounts::default(),
        };
        let Some(Checkpoints(files)) = &checkpoints else { return Ok(history) };

        let (mut furthest, mut unreadable) = (0, None);
        for generation in files.list()?.into_iter().rev() {
            let decode = |body: Vec<u8>| {
                State::decode(&body, exponent, generation.progress)
                    .map_err(|reason| minim_store::Error::damaged(&files.path(generation), reason))
            };
            match files.read(generation).and_then(decode) {
                Ok(_) if generation.progress > goal => furthest = generation.progress,
                Ok((state, errors)) => {
                    (history.good, history.errors) = (Arc::new(state), errors);
                    history.verified.extend(generation.verified.then(|| history.good.clone()));
                }
                Err(damage @ minim_store::Error::Damaged { .. }) => {
                    report(Event::Warning(format!("{damage}; passing over it")));
                    files.quarantine(generation)?;
                }
                Err(error @ minim_store::Error::Io { .. }) => unreadable = Some(error),
                Err(error) => return Err(error.into()),
            }
        }
        match unreadable {
            Some(error) if history.good.iteration == 0 => return Err(error.into()),
            Some(error) => report(Event::Warning(format!("{error}; passing over it"))),
            None => {}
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
            Some(files) if self.good.iteration > 0 => {
                files.save(&self.good, self.errors, self.is_verified(&self.good))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn is_verified(&self, state: &State) -> bool {
        state.iteration == 0 || self.verified.iter().any(|verified| **verified == *state)
    }

    /// Notes that `state` has passed the Jacobi check.
    pub(crate) fn verify(&mut self, state: Arc<State>) -> Result<(), minim_store::Error> {
        if self.is_verified(&state) {
            return Ok(());
        }
        self.verified.drain(..self.verified.len().saturating_sub(1));
        self.verified.push(state.clone());
        self.checkpoints.as_ref().map_or(Ok(()), |files| files.save(&state, self.errors, true))
    }

    /// Makes the state that `retreat` names the last good one, after a failure seen at `failed_at`.
    ///
    /// Checkpoints that are now in doubt go. A verified one goes only if it has failed itself, so
    /// that no run of failures can cost more than the unverified work.
    pub(crate) fn retreat(
        &mut self,
        retreat: Retreat,
        failed_at: u64,
    ) -> Result<(), minim_store::Error> {
        if matches!(retreat, Retreat::LastGood | Retreat::LastGoodOnSaferEngine) {
            return Ok(());
        }
        self.verified.retain(|state| state.iteration < failed_at);
        if retreat == Retreat::OlderVerified {
            self.verified.truncate(1);
        }
        self.good = self.verified.last().unwrap_or(&self.seed).clone();
        let in_doubt = |generation: Generation| match generation.verified {
            true => generation.progress >= failed_at,
            false => generation.progress > self.good.iteration,
        };
        self.checkpoints.as_ref().map_or(Ok(()), |Checkpoints(files)| files.discard(in_doubt))
    }
}
