//! Where the files of a PRP test are.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use minim_job::Stop;
use minim_mersenne::Residue;
use minim_store::Error;

use crate::Checkpoints;

/// Where a PRP test keeps its checkpoints and makes its proof, and what proof that is to be.
#[derive(Clone)]
pub struct PrpFiles {
    pub(crate) folder: PathBuf,
    /// The power of a new test, or 0 for no proof. The default suits the exponent. It falls if the
    /// disk requires.
    pub proof_power: Option<u32>,
    /// A power that holds even for a test under way, whose other residues are then deleted.
    pub forced_power: Option<u32>,
    /// The most bytes that the proofs of this test and of those in the folders beside it may take.
    pub proof_disk: Option<u64>,
    /// Where a test that has no residues yet makes a folder for them. The default is within its own.
    pub proof_dir: Option<PathBuf>,
    /// Those of the folders beside it whose tests will not go on, and so need no more disk.
    pub abandoned: Vec<PathBuf>,
    /// The residues of the program that began the test.
    pub peer_residues: Option<Arc<dyn PeerResidues>>,
    /// What cuts short the checking of those, and the rebuilding of a proof.
    pub stop: Stop,
}

impl PrpFiles {
    /// Those in `folder`. Whoever uses them holds the test's lock.
    pub fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            proof_power: None,
            forced_power: None,
            proof_disk: None,
            proof_dir: None,
            abandoned: Vec::new(),
            peer_residues: None,
            stop: Stop::default(),
        }
    }

    pub fn checkpoints(&self) -> Checkpoints {
        Checkpoints::of_squarings(self.folder.clone())
    }

    /// Where [`Prp::prove`](crate::Prp::prove) leaves the proof.
    pub fn proof(&self) -> PathBuf {
        self.folder.join("proof")
    }
}

/// The residues that another program saved for a test that minim has imported. They are only read.
pub trait PeerResidues: Send + Sync {
    fn iterations(&self) -> BTreeSet<u64>;

    /// The residue of `iteration`, or why it cannot be used. Only [`Error::Damaged`] and a file that
    /// is not found cost the proof any power.
    fn read(&self, iteration: u64) -> Result<Residue, Error>;
}
