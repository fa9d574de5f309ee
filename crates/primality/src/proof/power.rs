//! Settling a proof's power at each start of its test.
//!
//! A new test takes the highest power that the disk allows. One under way keeps its own, unless the
//! user forces another or a residue is proven lost.

use std::collections::BTreeSet;

use minim_job::{Event, Report};
use minim_mersenne::Exponent;

use super::disk::{self, Reservation, Room, size};
use super::folder::ResidueFolder;
use super::plan::{highest_power, points, points_of_middle, usual_power};
use super::residues::{ResidueFiles, Residues};
use crate::background::prefetch;
use crate::retry::{proves_loss, retry};
use crate::{Error, PrpFiles};

/// What a test finds as it starts.
struct Start<'a> {
    test: &'a PrpFiles,
    exponent: Exponent,
    iteration: u64,
    reserved: Option<Reservation>,
    /// The iterations of our residues, and of the peer's.
    own: BTreeSet<u64>,
    imported: BTreeSet<u64>,
}

impl Residues {
    /// Settles the power for a test that stands at `iteration`, and says what it will take.
    pub(crate) fn plan(
        exponent: Exponent,
        iteration: u64,
        test: &PrpFiles,
        report: Report,
    ) -> Result<Self, Error> {
        let folder = ResidueFolder::resume(test, iteration, report).map_err(Error::ProofFile)?;
        let files = ResidueFiles::new(exponent, test, folder);
        let (reserved, own) = (retry(|| Reservation::read(&test.folder))?, files.iterations()?);
        let imported = test.peer_residues.iter().flat_map(|peer| peer.iterations()).collect();
        let start = Start { test, exponent, iteration, reserved, own, imported };
        // What cannot be removed now only takes some room.
        let _ = minim_store::remove_partial_files(&files.folder.path);

        let mut residues = Self::new(files, start.wanted_power());
        residues.lower_to(highest_power(exponent), &format!("M{exponent} is too small"), report);
        start.lower_for_missing(&mut residues, report)?;
        let peer_checked = start.check_imported(&mut residues, report)?;
        if residues.power() > 0 {
            residues.files.folder = residues.files.folder.place(test, report)?;
        }

        let _lock = disk::lock_reservations(&test.folder);
        start.fit(&mut residues, report)?;
        let (power, bytes) = (residues.power(), start.bytes(residues.power()));
        if let Some(kept) = if iteration == 0 { Some(power) } else { test.forced_power }
            && let count @ 1.. = residues.files.keep_only(kept)?
        {
            report(Event::Notice(format!(
                "deleted {count} residues that power {kept} does not need"
            )));
        }
        if power > 0 {
            let size = size(bytes);
            report(Event::Notice(format!("the proof of power {power} will take {size} of disk")));
        } else if residues.files.iterations()?.is_empty() {
            // With no proof to make, the test should not depend on another disk.
            residues.files.folder.remove()?;
        }
        if let Err(error) = (Reservation { power, bytes, peer_checked }).write(&test.folder) {
            report(Event::Warning(format!("{error}; other jobs will not count this one's disk")));
        }
        Ok(residues)
    }
}

impl Start<'_> {
    fn wanted_power(&self) -> u32 {
        let reserved = self.reserved.map(|reserved| reserved.power).filter(|&power| power > 0);
        let (setting, usual) = (self.test.proof_power, usual_power(self.exponent));
        self.test.forced_power.unwrap_or_else(|| match self.iteration {
            0 => setting.or(reserved).unwrap_or(usual),
            _ => reserved.unwrap_or_else(|| self.saved_power().max(setting.unwrap_or(usual))),
        })
    }

    /// The highest power for which a residue has been saved.
    fn saved_power(&self) -> u32 {
        let is_saved = |point: u64| self.own.contains(&point) || self.imported.contains(&point);
        let mut levels = 1..=highest_power(self.exponent);
        levels.rfind(|&level| self.passed(level).any(is_saved)).unwrap_or(0)
    }

    /// The points of middle `level` that the test has passed.
    fn passed(&self, level: u32) -> impl Iterator<Item = u64> {
        points_of_middle(self.exponent, level).into_iter().filter(|&point| point <= self.iteration)
    }

    fn peer_checked(&self) -> u64 {
        self.reserved.map_or(0, |reserved| reserved.peer_checked)
    }

    fn lower_for_missing(&self, residues: &mut Residues, report: Report) -> Result<(), Error> {
        let is_unlisted = |point: &u64| !self.own.contains(point) && !self.imported.contains(point);
        for level in 1..=residues.power() {
            // A peer's folder that cannot be listed looks empty, so reading decides.
            for point in self.passed(level).filter(is_unlisted) {
                match residues.files.read(point) {
                    Ok(_) => {}
                    Err(error) if !proves_loss(&error) => return Err(Error::ProofFile(error)),
                    // They may be on a disk that is not mounted.
                    Err(_) if point <= self.peer_checked() && self.imported.is_empty() => {
                        let (exponent, power) = (self.exponent, level - 1);
                        return Err(Error::PeerResiduesGone { exponent, power });
                    }
                    Err(_) => {
                        let cause = format!("the residue of iteration {point} is missing");
                        residues.lower_to(level - 1, &cause, report);
                        return Ok(());
                    }
                }
            }
        }
        Ok(())
    }

    /// Reads those of the peer's residues that the proof needs and no earlier start has read, so that
    /// nobody learns of damage weeks later. Returns the iteration up to which they are known to be sound.
    fn check_imported(&self, residues: &mut Residues, report: Report) -> Result<u64, Error> {
        let is_due = |point: &u64| *point > self.peer_checked() && !self.own.contains(point);
        let due_at = |level| self.passed(level).filter(is_due).map(move |point| (level, point));
        let (levels, due): (Vec<u32>, Vec<u64>) = (1..=residues.power()).flat_map(due_at).unzip();
        let Some(&furthest) = due.iter().max() else { return Ok(self.peer_checked()) };

        report(Event::Notice(format!("checking {} imported proof residues", due.len())));
        let files = residues.files.clone();
        for (level, read) in
            levels.into_iter().zip(prefetch(due, move |at| files.read(at).map(drop)))
        {
            match read {
                Ok(()) if !self.test.stop.is_requested() => {
                    report(Event::Heartbeat);
                    continue;
                }
                Ok(()) => {}
                Err(lost) if proves_loss(&lost) => {
                    residues.lower_to(level - 1, &lost.to_string(), report);
                }
                Err(error) => return Err(Error::ProofFile(error)),
            }
            return Ok(self.peer_checked());
        }
        Ok(furthest)
    }

    /// The disk that a proof of `power` takes, less the residues that the peer holds.
    fn bytes(&self, power: u32) -> u64 {
        let is_ours = |point: &u64| *point > self.iteration || !self.imported.contains(point);
        disk::bytes(self.exponent, power, points(self.exponent, power).filter(is_ours).count())
    }

    /// Lowers the power to what the disk allows, but never below that of the work that is done.
    fn fit(&self, residues: &mut Residues, report: Report) -> Result<(), Error> {
        let (exponent, wanted) = (self.exponent, residues.power());
        let fitting =
            |room| (1..=wanted).take_while(|&power| self.bytes(power) <= room).count() as u32;
        let begun = match self.iteration {
            0 => 0,
            _ => self.reserved.map_or_else(|| self.saved_power(), |it| it.power).min(wanted),
        };
        let mut room = Room::of(exponent, self.test);
        if fitting(room.allowed) < begun {
            let (needed, allowed) = (size(self.bytes(begun)), size(room.allowed));
            let fitting = fitting(room.allowed);
            return Err(Error::ProofDisk { exponent, power: begun, needed, allowed, fitting });
        }
        // A disk that is full just now must not decide that weeks of work will have no proof.
        if self.iteration == 0 && fitting(room.allowed) > 0 {
            room = Room::await_free(exponent, self.test, self.bytes(1))
                .map_err(Error::NoRoomForProof)?;
        }
        let (bytes, limit) =
            (room.free, "the free disk").min((room.allowed, "the setting proof-disk"));
        let cause = format!("{limit} leaves {}", size(bytes));
        residues.lower_to(fitting(bytes).max(begun), &cause, report);
        if fitting(bytes) < begun {
            report(Event::Warning(format!(
                "{cause}, too little for the proof: free some disk space"
            )));
        }
        Ok(())
    }
}
