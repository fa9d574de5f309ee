//! Importing a test that CUDALucas or PRPLL began. Their files are only ever read.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use minim_gimps::peers::{LlState, cudalucas, prpll};
use minim_job::{Event, Pace, Report, Stop};
use minim_mersenne::{Exponent, Residue};
use minim_primality::{Checkpoints, PeerPrp, PeerResidues, PrpFiles};
use minim_squaring::Engine;

use crate::Error;

/// Imports into one run of a test.
pub(crate) struct Importer<'a> {
    pub(crate) folder: &'a Path,
    pub(crate) exponent: Exponent,
    /// The iteration at which the run ends.
    pub(crate) goal: u64,
    pub(crate) stop: &'a Stop,
}

/// A peer's checkpoint: its iteration and its state, or why it cannot be read.
struct PeerCheckpoint<S> {
    program: &'static str,
    path: PathBuf,
    state: Result<(u64, S), String>,
}

impl Importer<'_> {
    pub(crate) fn import_ll(&self, own: &Checkpoints, report: Report) -> Result<(), Error> {
        type Read = fn(&Path, Exponent) -> Result<LlState, String>;
        let (folder, exponent) = (self.folder, self.exponent);
        let found = |program, path: PathBuf, read: Read| PeerCheckpoint {
            program,
            state: read(&path, exponent).map(|state| (state.iteration, state)),
            path,
        };
        let first = cudalucas::checkpoints(folder, exponent)
            .into_iter()
            .map(|path| found("CUDALucas", path, cudalucas::read));
        let second = prpll::ll_checkpoints(folder, exponent)
            .into_iter()
            .map(|path| found("PRPLL", path, prpll::read_ll));
        self.import_furthest(first.chain(second), own, report, |state, report| {
            own.import_ll(state.iteration, state.shift, state.residue, self.stop, report)
        })
    }

    /// PRPLL's proof residues stay where they are, and are read when the proof is built.
    pub(crate) fn import_prp(
        &self,
        files: &mut PrpFiles,
        engine: &mut Box<dyn Engine>,
        pace: Pace,
        report: Report,
    ) -> Result<(), Error> {
        let (folder, exponent, own) = (self.folder, self.exponent, files.checkpoints());
        files.peer_residues = peer_residues(folder, exponent);
        let found = prpll::prp_checkpoints(folder, exponent).into_iter().map(|path| {
            let state = prpll::read_prp(&path, exponent).map(|state| (state.iteration, state));
            PeerCheckpoint { program: "PRPLL", path, state }
        });
        self.import_furthest(found, &own, report, |state, report| {
            let prpll::PrpState { iteration, block, product, res64, errors } = state;
            let peer = PeerPrp { iteration, block, product, res64, errors };
            own.import_prp(&peer, engine, pace, self.stop, report)
        })
    }

    /// Has `save` save the furthest sound state that is beyond our `own`, and not past the goal.
    fn import_furthest<S>(
        &self,
        found: impl Iterator<Item = PeerCheckpoint<S>>,
        own: &Checkpoints,
        report: Report,
        mut save: impl FnMut(S, Report) -> Result<(), minim_primality::Error>,
    ) -> Result<(), Error> {
        let mut found: Vec<PeerCheckpoint<S>> = found.collect();
        if found.is_empty() {
            return Ok(());
        }
        found.sort_by_key(|each| each.state.as_ref().map_or(u64::MAX, |&(iteration, _)| iteration));
        let generations = own.generations();
        let whole = generations.list()?.into_iter().find(|&each| generations.read(each).is_ok());
        let reached = whole.map_or(0, |generation| generation.progress);

        for PeerCheckpoint { program, path, state } in found.into_iter().rev() {
            let name = path.display();
            let cause = match state {
                Ok((iteration, _)) if iteration <= reached => break,
                Ok((iteration, _)) if iteration > self.goal => {
                    format!("it is at iteration {iteration}, past this run's end")
                }
                Ok((_, state)) => {
                    report(Event::Notice(format!(
                        "checking and importing {program}'s checkpoint {name}"
                    )));
                    match save(state, report) {
                        Err(minim_primality::Error::Unsound { reason }) => reason.to_owned(),
                        saved => return Ok(saved?),
                    }
                }
                Err(cause) => cause,
            };
            report(Event::Warning(format!("nothing in {name} is used, because {cause}")));
        }
        Ok(())
    }
}

/// The proof residues that a peer has left in `folder`, if it has.
pub(crate) fn peer_residues(folder: &Path, exponent: Exponent) -> Option<Arc<dyn PeerResidues>> {
    let residues = PrpllResidues { folder: prpll::residue_folder(folder, exponent), exponent };
    residues.folder.is_dir().then(|| Arc::new(residues) as _)
}

struct PrpllResidues {
    folder: PathBuf,
    exponent: Exponent,
}

impl PeerResidues for PrpllResidues {
    fn iterations(&self) -> BTreeSet<u64> {
        let names = minim_store::file_names(&self.folder).unwrap_or_default();
        names.iter().filter_map(|name| name.parse().ok()).collect()
    }

    fn read(&self, iteration: u64) -> Result<Residue, minim_store::Error> {
        let path = self.folder.join(iteration.to_string());
        prpll::read_residue(&path, self.exponent)
            .map_err(|cause| minim_store::Error::damaged(&path, cause))
    }
}
