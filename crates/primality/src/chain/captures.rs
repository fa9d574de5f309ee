//! Copying states and proof residues out. The engine pauses only for the copy: another thread
//! converts, checks and writes it.
//!
//! There is one capture at a time, so a checkpoint never reaches the disk before the proof
//! residues behind it.

use std::sync::Arc;
use std::time::Duration;

use minim_job::Report;
use minim_mersenne::Residue;

use super::{Chain, PARKED, PRODUCT, State};
use crate::Error;
use crate::background::Background;
use crate::history::warn_of;
use crate::trouble::Failure;

type Written = Result<(), minim_store::Error>;

/// What becomes of a captured state.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Keep {
    InMemory,
    Unverified,
    Verified,
}

pub(super) enum Captured {
    State { state: State, verified: bool, written: Written },
    Point { iteration: u64, residue: Residue, written: Written },
}

impl Chain {
    pub(super) fn capture_state(&mut self, keep: Keep, report: Report) -> Result<(), Error> {
        if !self.finish_capture(Duration::MAX, report)? {
            return Ok(());
        }
        let residue = self.engine.snapshot()?;
        self.engine.hold(PARKED)?;
        self.engine.recall(PRODUCT)?;
        let product = self.engine.snapshot()?;
        self.engine.recall(PARKED)?;

        let (iteration, errors, verified) =
            (self.iteration, self.history.errors, keep == Keep::Verified);
        let State { block, seed, .. } = *self.history.good;
        let checkpoints =
            self.history.checkpoints.clone().filter(|_| keep != Keep::InMemory && iteration > 0);
        self.capture = Some(Background::start(move || {
            let (residue, product) = (residue.into_residue(), product.into_residue());
            let state = State { iteration, block, seed, residue, product };
            let checkpoints = checkpoints.filter(|_| !state.is_zeroed());
            let written = checkpoints.map_or(Ok(()), |files| files.save(&state, errors, verified));
            Captured::State { state, verified, written }
        }));
        Ok(())
    }

    /// Makes the engine's state the last good one. Returns false if the chain was sent back instead.
    pub(super) fn capture_good(&mut self, report: Report) -> Result<bool, Error> {
        if !self.finish_capture(Duration::MAX, report)? {
            return Ok(false);
        }
        self.capture_state(Keep::InMemory, report)?;
        self.finish_capture(Duration::MAX, report)
    }

    /// Saves the engine's residue for the proof. A redo passes here again, and replaces it.
    pub(super) fn capture_point(&mut self, report: Report) -> Result<(), Error> {
        if !self.finish_capture(Duration::MAX, report)? {
            return Ok(());
        }
        let Some(files) = self.residues.as_ref().map(|residues| residues.files().clone()) else {
            return Ok(());
        };
        let (iteration, snapshot) = (self.iteration, self.engine.snapshot()?);
        self.capture = Some(Background::start(move || {
            let residue = snapshot.into_residue();
            let written = files.write(iteration, &residue);
            Captured::Point { iteration, residue, written }
        }));
        Ok(())
    }

    /// Takes in a capture that ends within `patience`. Returns false if it sent the chain back.
    pub(super) fn finish_capture(
        &mut self,
        patience: Duration,
        report: Report,
    ) -> Result<bool, Error> {
        match Background::take(&mut self.capture, patience) {
            Some(Captured::State { state, .. }) if state.is_zeroed() => {
                self.go_back(state.iteration, Failure::Zeroed, report)?;
                return Ok(false);
            }
            Some(Captured::State { state, verified, written }) => {
                self.history.good = Arc::new(state);
                if verified {
                    self.history.note_verified(self.history.good.clone());
                }
                let retry = |error: minim_store::Error| match error.is_full_disk() {
                    true => self.save_good(report),
                    false => Err(error),
                };
                let written = written.or_else(retry);
                warn_of(written, report);
            }
            Some(Captured::Point { iteration, residue, written: Err(_) }) => {
                if let Some(residues) = &mut self.residues {
                    residues.save_or_lower(iteration, &residue, report);
                }
            }
            Some(Captured::Point { .. }) | None => {}
        }
        Ok(true)
    }

    /// Writes the last good state. On a full disk the proof gives way to it.
    pub(super) fn save_good(&mut self, report: Report) -> Written {
        match &mut self.residues {
            Some(residues) => residues.make_room_for(|| self.history.save_good(), report),
            None => self.history.save_good(),
        }
    }
}
