//! Copying a run's state out of its engine.
//!
//! The engine waits only for the copy of a *capture*: another thread makes an integer of it, applies the
//! instant check and writes it. There is one capture at a time, so only one thread works on the
//! checkpoints, and a checkpoint never reaches the disk before the proof residues of earlier iterations.
//!
//! An engine with the carry checksum reports a fault in its very iteration, so little need be redone. Every
//! few seconds its state is copied out too, and is made an integer only if a failure needs it.

use std::sync::Arc;
use std::time::Duration;

use minim_job::{Position, Report};

use crate::Error;
use crate::background::Background;
use crate::failures::Failure;
use crate::history::State;
use crate::proof::Residues;
use crate::retry::retry_write;
use crate::run::{Captured, Check, Finish, Keep, Run};

impl<C: Check> Run<C> {
    /// Copies the engine's state out. The returned function does the slow part, on any thread.
    pub(crate) fn snapshot(&mut self) -> Result<Finish<C::State>, Error> {
        let (shift, snapshot, complete) = (self.shift, self.engine.snapshot()?, C::snapshot(self)?);
        self.recent_timer.restart();
        Ok(Box::new(move || {
            let shifted = snapshot.into_checked()?;
            let state = complete(shifted.unshifted(shift));
            if shift > 0 && state.residue().shifted(shift) != shifted {
                return Err(Failure::Checksum);
            }
            state.instant_check().map(|()| state)
        }))
    }

    /// Copies the engine's state out for a failure to go back to, if the last copy is some seconds old.
    pub(crate) fn keep_recent(&mut self) -> Result<(), Error> {
        if self.recent_timer.has_expired() {
            self.recent = Some(self.snapshot()?);
        }
        Ok(())
    }

    pub(crate) fn is_capturing(&self) -> bool {
        self.capture.is_some()
    }

    /// Begins to capture the engine's state, unless the capture before it sends the run back.
    pub(crate) fn capture(&mut self, keep: Keep, report: Report) -> Result<(), Error> {
        if !self.finish_capture(Duration::MAX, report)? {
            return Ok(());
        }
        let (snapshot, errors, verified) =
            (self.snapshot()?, self.history.errors, keep == Keep::Verified);
        let is_saved = keep != Keep::InMemory && self.iteration > 0;
        let (iteration, checkpoints) = (self.iteration, self.history.checkpoints.clone());
        self.capture = Some(Background::start(move || {
            let state = match snapshot() {
                Ok(state) => state,
                Err(failure) => return Captured::Unsound { iteration, failure },
            };
            let written = match checkpoints {
                Some(files) if is_saved => files
                    .save(&state, errors, verified)
                    .map(|()| Some(Position::Iteration(iteration))),
                _ => Ok(None),
            };
            Captured::State { state, verified, written }
        }));
        Ok(())
    }

    /// Makes the engine's state the last good one. Returns false if the run was sent back instead.
    pub(crate) fn capture_good(&mut self, report: Report) -> Result<bool, Error> {
        if !self.finish_capture(Duration::MAX, report)? {
            return Ok(false);
        }
        self.capture(Keep::InMemory, report)?;
        self.finish_capture(Duration::MAX, report)
    }

    /// Begins to save the engine's residue for the proof. A redo passes here again, and replaces it.
    pub(crate) fn capture_proof_residue(&mut self, report: Report) -> Result<(), Error> {
        if self.finish_capture(Duration::MAX, report)?
            && let Some(residues) = &self.residues
        {
            let (iteration, files) = (self.iteration, residues.files.clone());
            let snapshot = self.engine.snapshot()?;
            self.capture = Some(Background::start(move || {
                let residue = snapshot.into_residue();
                let written = files.write(iteration, &residue);
                Captured::ProofResidue { iteration, residue, written }
            }));
        }
        Ok(())
    }

    /// Takes in a capture that ends within `timeout`. Returns false if it sent the run back.
    pub(crate) fn finish_capture(
        &mut self,
        timeout: Duration,
        report: Report,
    ) -> Result<bool, Error> {
        match Background::take(&mut self.capture, timeout) {
            Some(Captured::Unsound { iteration, failure }) => {
                return self.go_back(iteration, failure, report).map(|()| false);
            }
            Some(Captured::State { state, verified, written }) => {
                self.history.good = Arc::new(state);
                if verified {
                    self.history.note_verified(self.history.good.clone());
                }
                self.history.report_save(written, report);
                C::after_capture(self);
            }
            // No checkpoint may pass a residue that is not saved, so the run waits, and at last ends.
            Some(Captured::ProofResidue { iteration, residue, written: Err(_) }) => {
                if let Some(Residues { files, .. }) = &self.residues {
                    retry_write(|| files.write(iteration, &residue), report)
                        .map_err(Error::ProofFile)?;
                }
            }
            Some(Captured::ProofResidue { .. }) | None => {}
        }
        Ok(true)
    }
}
