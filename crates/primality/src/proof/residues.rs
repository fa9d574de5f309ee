//! The residues that a test saves for its proof.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use minim_job::{Event, Report};
use minim_mersenne::{Exponent, Residue};
use minim_store::{Error, Format};

use super::folder::ResidueFolder;
use super::plan::points;
use crate::retry::{proves_loss, retry};
use crate::{PeerResidues, PrpFiles, body};

const FORMAT: Format = Format::new("residue", 1);

/// A test's residues, each in a file that is named by its iteration.
#[derive(Clone)]
pub(crate) struct ResidueFiles {
    pub(super) exponent: Exponent,
    pub(super) folder: ResidueFolder,
    peer: Option<Arc<dyn PeerResidues>>,
}

impl ResidueFiles {
    pub(super) fn new(exponent: Exponent, test: &PrpFiles, folder: ResidueFolder) -> Self {
        Self { exponent, folder, peer: test.peer_residues.clone() }
    }

    fn path(&self, iteration: u64) -> PathBuf {
        self.folder.path.join(iteration.to_string())
    }

    pub(crate) fn write(&self, iteration: u64, residue: &Residue) -> Result<(), Error> {
        self.folder.prepare()?;
        FORMAT.write(&self.path(iteration), &[&body::encode(iteration, (), &[residue])])
    }

    /// Our own residue of `iteration`, or else the peer's.
    pub(super) fn read(&self, iteration: u64) -> Result<Residue, Error> {
        retry(|| match (self.read_own(iteration), &self.peer) {
            (Err(lost), Some(peer)) if proves_loss(&lost) => match peer.read(iteration) {
                Err(theirs) if proves_loss(&theirs) && self.path(iteration).exists() => Err(lost),
                theirs => theirs,
            },
            (own, _) => own,
        })
    }

    fn read_own(&self, iteration: u64) -> Result<Residue, Error> {
        let path = self.path(iteration);
        let body = FORMAT.read(&path).or_else(|error| self.folder.check().and(Err(error)))?;
        let ((), [residue]) = body::decode(&body, self.exponent, iteration)
            .map_err(|reason| Error::damaged(&path, reason))?;
        Ok(residue)
    }

    /// The iterations of our own.
    pub(super) fn iterations(&self) -> Result<BTreeSet<u64>, Error> {
        let names = retry(|| minim_store::file_names(&self.folder.path))?;
        Ok(names.iter().filter_map(|name| name.parse().ok()).collect())
    }

    /// Removes those of our own that a proof of `power` has no use for, and returns how many went.
    pub(super) fn keep_only(&self, power: u32) -> Result<usize, Error> {
        let (own, needed) = (self.iterations()?, points(self.exponent, power).collect());
        let mut surplus = own.difference(&needed);
        let count = surplus.clone().count();
        surplus.try_for_each(|&point| minim_store::remove(&self.path(point))).map(|()| count)
    }
}

/// The files, and the power that they are being saved for. At power 0 there is no proof.
pub(crate) struct Residues {
    pub(crate) files: ResidueFiles,
    power: u32,
    points: BTreeSet<u64>,
}

impl Residues {
    pub(super) fn new(files: ResidueFiles, power: u32) -> Self {
        Self { power, points: points(files.exponent, power).collect(), files }
    }

    pub(super) fn power(&self) -> u32 {
        self.power
    }

    /// The first iteration after `iteration` whose residue must be saved.
    pub(crate) fn point_after(&self, iteration: u64) -> Option<u64> {
        self.points.range(iteration + 1..).next().copied()
    }

    /// Lowers the power to `power` if it is higher, and says that `cause` is why. No file goes.
    pub(super) fn lower_to(&mut self, power: u32, cause: &str, report: Report) {
        if power >= self.power {
            return;
        }
        report(Event::Warning(match power {
            0 => format!("{cause}, so the result will have no proof"),
            _ => format!("{cause}, so the proof's power falls from {} to {power}", self.power),
        }));
        *self = Self::new(self.files.clone(), power);
    }
}
