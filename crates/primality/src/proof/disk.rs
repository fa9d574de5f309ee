//! How much disk a proof may take.
//!
//! Residues arrive over weeks, so each test writes down what it will take, and the tests in the
//! folders beside its own count that as taken.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use minim_mersenne::{Exponent, Residue};
use minim_os::FileId;
use minim_store::{Error, Format, Lock};
use serde::{Deserialize, Serialize};

use super::plan::{highest_power, usual_power};
use crate::PrpFiles;
use crate::retry::{proves_loss, retry};

const FORMAT: Format = Format::new("proof-plan", 1);

/// The file of a test's reservation, within its own folder.
const RESERVATION: &str = "proof-plan";

/// An upper bound on what a residue's file holds beside the residue.
const HEADER_BYTES: u64 = 128;

/// Four checkpoints are kept while a fifth is written, and each holds two residues.
const CHECKPOINT_RESIDUES: u64 = 10;

/// The power that a test has settled on, and the most disk that its proof will take.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Reservation {
    pub(super) power: u32,
    pub(super) bytes: u64,
    /// The furthest of a peer's residues that the proof needs, once they have all been checked.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub(super) peer_checked: u64,
}

fn is_zero(iteration: &u64) -> bool {
    *iteration == 0
}

impl Reservation {
    /// One that is lost is made again, from the residues that are there.
    pub(super) fn read(test: &Path) -> Result<Option<Self>, Error> {
        let reservation = match FORMAT.read(&test.join(RESERVATION)) {
            Err(error) if proves_loss(&error) => None,
            body => serde_json::from_slice::<Self>(&body?).ok(),
        };
        Ok(reservation.filter(|reservation| reservation.power <= crate::MAX_PROOF_POWER))
    }

    pub(super) fn write(&self, test: &Path) -> Result<(), Error> {
        minim_store::create_folder(test)?;
        FORMAT.write(
            &test.join(RESERVATION),
            &[&serde_json::to_vec(self).expect("it is plain numbers")],
        )
    }
}

impl PrpFiles {
    /// Whether the disk has room for the proofs of `count` such tests, beside those under way.
    pub fn has_room(&self, exponent: Exponent, count: u64) -> bool {
        let power = self.proof_power.unwrap_or(usual_power(exponent)).min(highest_power(exponent));
        let Room { free, allowed } = Room::of(exponent, self);
        count * bytes(exponent, power, (1 << power) - 1) <= free.min(allowed)
    }
}

/// What so many saved `residues` and the proof of `power` take together.
pub(super) fn bytes(exponent: Exponent, power: u32, residues: usize) -> u64 {
    let count = if power == 0 { 0 } else { residues as u64 + u64::from(power) + 1 };
    count * (Residue::byte_length(exponent) as u64 + HEADER_BYTES)
}

/// Keeps tests that start together from reserving the same room. None waits long for that.
pub(super) fn lock_reservations(test: &Path) -> Option<Lock> {
    for _ in 0..500 {
        match Lock::try_acquire(&test.with_file_name("proof-plan.turn")).ok()? {
            None => std::thread::sleep(Duration::from_millis(10)),
            lock => return lock,
        }
    }
    None
}

/// The bytes that a test's proof may take, beside those of the folder's other tests.
pub(super) struct Room {
    /// What the disk will have left.
    pub(super) free: u64,
    /// What the setting `proof-disk` leaves.
    pub(super) allowed: u64,
}

impl Room {
    pub(super) fn of(exponent: Exponent, files: &PrpFiles) -> Self {
        let all = files.folder.parent().unwrap_or(&files.folder);
        let disk = existing(&files.future_residues());
        let is_on_disk = |path: &Path| {
            let ids = FileId::of(&existing(path)).zip(FileId::of(&disk));
            ids.is_none_or(|(one, other)| one.shares_disk_with(other))
        };
        let (mut taken, mut yet_to_fill) = (0, 0);
        for other in entries(all).filter(|other| *other != files.folder && other.is_dir()) {
            // Work that has been set aside has a suffix, and grows no more. Nor does abandoned work,
            // or an idle test with no residue yet.
            let residues = PrpFiles::new(other.clone()).residues();
            let used = used(&residues);
            let grows = other.extension().is_none()
                && !files.abandoned.contains(&other)
                && (used > 0 || other.with_extension("lock").exists());
            let reservation = if grows { Reservation::read(&other).ok().flatten() } else { None };
            let reserved = reservation.map_or(0, |reservation| reservation.bytes);
            taken += used.max(reserved);
            if is_on_disk(&residues) {
                yet_to_fill += reserved.saturating_sub(used);
            }
        }
        if is_on_disk(all) {
            yet_to_fill += CHECKPOINT_RESIDUES * Residue::byte_length(exponent) as u64;
        }
        let free = minim_os::free_bytes(&disk)
            .map_or(u64::MAX, |free| (free + used(&files.residues())).saturating_sub(yet_to_fill));
        Self { free, allowed: files.proof_disk.unwrap_or(u64::MAX).saturating_sub(taken) }
    }

    /// The room, once at least `bytes` of it are free.
    pub(super) fn await_free(
        exponent: Exponent,
        files: &PrpFiles,
        bytes: u64,
    ) -> Result<Self, Error> {
        retry(|| match Self::of(exponent, files) {
            room if room.free >= bytes => Ok(room),
            _ => Err(Error::io("fit a proof in", &files.residues())(ErrorKind::StorageFull.into())),
        })
    }
}

/// `bytes` in the unit that suits them.
pub fn size(bytes: u64) -> String {
    let units = [("GB", 1e9), ("MB", 1e6), ("kB", 1e3)];
    let suited = units.into_iter().find(|&(_, unit)| bytes as f64 >= unit);
    suited.map_or(format!("{bytes} bytes"), |(name, unit)| {
        format!("{:.1} {name}", bytes as f64 / unit)
    })
}

/// `path`, or else the nearest folder above it that exists.
fn existing(path: &Path) -> PathBuf {
    path.ancestors().find(|path| path.exists()).unwrap_or(Path::new(".")).to_owned()
}

fn used(residues: &Path) -> u64 {
    entries(residues).filter_map(|path| Some(path.metadata().ok()?.len())).sum()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
