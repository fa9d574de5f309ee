//! Finding what CUDALucas, gpuowl and PRPLL have saved of a test.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use minim_gimps::peers::{LlState, ReadError, cudalucas, prpll};
use minim_mersenne::{Exponent, Residue};
use minim_primality::PeerResidues;
use minim_store::Error as StoreError;

use crate::WorkDir;

type Read<S> = fn(&Path, Exponent) -> Result<S, ReadError>;

/// A peer's checkpoint, and how to read it.
pub(crate) struct PeerCheckpoint<S> {
    pub(crate) program: &'static str,
    pub(crate) path: PathBuf,
    /// Reads the iteration that it claims, which is quick.
    pub(crate) iteration: Read<u64>,
    pub(crate) state: Read<S>,
}

/// The peers' checkpoints of one test.
pub(crate) struct PeerCheckpoints<S> {
    pub(crate) exponent: Exponent,
    pub(crate) found: Vec<PeerCheckpoint<S>>,
}

impl PeerCheckpoints<LlState> {
    pub(crate) fn of_ll(folder: &WorkDir, exponent: Exponent) -> Result<Self, StoreError> {
        let mut all = Self::of_prpll(folder, exponent, prpll::is_ll_checkpoint, prpll::read_ll)?;
        let paths = folder.with_linked().flat_map(|it| cudalucas::checkpoints(&it.path, exponent));
        all.found.extend(paths.map(|path| {
            let (iteration, state) = (cudalucas::iteration, cudalucas::read);
            PeerCheckpoint { program: "CUDALucas", path, iteration, state }
        }));
        Ok(all)
    }
}

impl PeerCheckpoints<prpll::PrpState> {
    pub(crate) fn of_prp(folder: &WorkDir, exponent: Exponent) -> Result<Self, StoreError> {
        Self::of_prpll(folder, exponent, prpll::is_prp_checkpoint, prpll::read_prp)
    }
}

impl<S> PeerCheckpoints<S> {
    fn of_prpll(
        folder: &WorkDir,
        exponent: Exponent,
        is_checkpoint: fn(&str) -> bool,
        state: Read<S>,
    ) -> Result<Self, StoreError> {
        let mut found = Vec::new();
        for own in folder.with_linked().flat_map(|it| prpll::own_folders(&it.path, exponent)) {
            let files = prpll::files(&own).map_err(StoreError::io("list", &own))?;
            for (name, path) in files.into_iter().filter(|(name, _)| is_checkpoint(name)) {
                let program = if name.ends_with(".owl") { "gpuowl" } else { "PRPLL" };
                found.push(PeerCheckpoint { program, path, iteration: prpll::iteration, state });
            }
        }
        Ok(Self { exponent, found })
    }

    pub(crate) fn paths(self) -> Vec<PathBuf> {
        self.found.into_iter().map(|each| each.path).collect()
    }

    /// The furthest iteration that any claims. No residue is read, so none is checked.
    pub(crate) fn furthest(self) -> u64 {
        let claims = self.found.iter().flat_map(|it| (it.iteration)(&it.path, self.exponent));
        claims.filter(|&iteration| iteration <= self.exponent.get()).max().unwrap_or(0)
    }
}

struct PrpllResidues {
    folder: PathBuf,
    /// The file of each iteration.
    paths: BTreeMap<u64, PathBuf>,
    exponent: Exponent,
}

/// The proof residues that a peer has left in a work folder or under gpuowl's `-tmpDir`, if it has.
pub(crate) fn peer_residues(
    folder: &WorkDir,
    exponent: Exponent,
) -> Result<Option<Arc<dyn PeerResidues>>, StoreError> {
    let mut paths = BTreeMap::new();
    let dirs = folder.with_linked().flat_map(|it| [Some(it.path.clone()), it.peer_residue_dir()]);
    for dir in dirs.flatten() {
        let dir = prpll::residue_folder(&dir, exponent);
        let files = prpll::files(&dir).map_err(StoreError::io("list", &dir))?.into_iter();
        paths.extend(files.filter_map(|(name, path)| Some((name.parse::<u64>().ok()?, path))));
    }
    let folder = prpll::residue_folder(&folder.path, exponent);
    Ok((!paths.is_empty()).then(|| Arc::new(PrpllResidues { folder, paths, exponent }) as _))
}

impl PeerResidues for PrpllResidues {
    fn iterations(&self) -> BTreeSet<u64> {
        self.paths.keys().copied().collect()
    }

    fn read(&self, iteration: u64) -> Result<Residue, StoreError> {
        let path =
            self.paths.get(&iteration).cloned().unwrap_or(self.folder.join(iteration.to_string()));
        prpll::read_residue(&path, self.exponent).map_err(|error| match error {
            ReadError::Io(cause) => StoreError::io("read", &path)(cause),
            ReadError::Unusable(cause) => StoreError::damaged(&path, cause),
        })
    }
}
