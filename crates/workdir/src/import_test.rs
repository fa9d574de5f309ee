//! Importing a test that CUDALucas, gpuowl or PRPLL began. Their files are only ever read.
//!
//! A file that cannot be read may yet hold days of work, so that ends the run, where damage does not.

use minim_gimps::peers::{ReadError, prpll};
use minim_gimps::{JobLine, Line};
use minim_job::{Event, Pace, Report, Stop};
use minim_mersenne::Exponent;
use minim_primality::{Checkpoints, PeerPrp, PrpFiles};
use minim_squaring::Engine;
use minim_store::Error as StoreError;

use crate::peer_checkpoints::{PeerCheckpoint, PeerCheckpoints, peer_residues};
use crate::results_file::ResultsFile;
use crate::{Error, WorkDir};

/// Imports into one run of a test.
pub(crate) struct Importer<'a> {
    pub(crate) folder: &'a WorkDir,
    pub(crate) exponent: Exponent,
    /// The iteration at which the run ends.
    pub(crate) goal: u64,
    pub(crate) stop: &'a Stop,
    /// Its work line, if it has one.
    pub(crate) line: Option<Line<'a>>,
}

impl Importer<'_> {
    pub(crate) fn import_ll(&self, own: &Checkpoints, report: Report) -> Result<(), Error> {
        let found = PeerCheckpoints::of_ll(self.folder, self.exponent)?;
        self.import_furthest(found, "LL", own, report, |state, report| {
            own.import_ll(state.iteration, state.shift, state.residue, self.stop, report)
        })
    }

    /// The peer's proof residues stay where they are, and are read when the proof is built.
    pub(crate) fn import_prp(
        &self,
        files: &mut PrpFiles,
        engine: &mut Box<dyn Engine>,
        pace: Pace,
        report: Report,
    ) -> Result<(), Error> {
        let (found, own) =
            (PeerCheckpoints::of_prp(self.folder, self.exponent)?, files.checkpoints());
        files.peer_residues = peer_residues(self.folder, self.exponent)?;
        if files.peer_residues.is_none() && !found.found.is_empty() && files.proof_power != Some(0)
        {
            // Its disk may only be unmounted, and going on would give up the proof.
            for dir in self.folder.with_linked().filter_map(WorkDir::peer_residue_dir) {
                dir.metadata().map_err(StoreError::io("find config.txt's -tmpDir", &dir))?;
            }
        }
        self.import_furthest(found, "PRP-3", &own, report, |state, report| {
            let prpll::PrpState { iteration, block, product, res64, errors } = state;
            let peer = PeerPrp { iteration, block, product, res64, errors };
            own.import_prp(&peer, engine, pace, self.stop, report)
        })
    }

    /// Whether this is the job of a line, and minim has reported the same test for another assignment.
    fn is_second_test(&self, worktype: &str) -> Result<bool, Error> {
        let Some(JobLine { id, .. }) = self.line.and_then(JobLine::of) else { return Ok(false) };
        let mut found = false;
        for results in self.folder.with_linked().flat_map(ResultsFile::all_of) {
            found |=
                results.reported_ids(self.exponent, worktype)?.iter().any(|other| *other != id);
        }
        Ok(found)
    }

    /// Has `save` save the furthest sound state that is beyond our `own`, and not past the goal.
    fn import_furthest<S>(
        &self,
        PeerCheckpoints { exponent, found }: PeerCheckpoints<S>,
        worktype: &str,
        own: &Checkpoints,
        report: Report,
        mut save: impl FnMut(S, Report) -> Result<(), minim_primality::Error>,
    ) -> Result<(), Error> {
        if found.is_empty() {
            return Ok(());
        }
        let claimed = |each: PeerCheckpoint<S>| ((each.iteration)(&each.path, exponent), each);
        let mut found: Vec<_> = found.into_iter().map(claimed).collect();
        found.sort_by_key(|(iteration, _)| *iteration.as_ref().unwrap_or(&u64::MAX));
        let generations = own.generations();
        let whole = generations.list()?.into_iter().find(|&each| generations.read(each).is_ok());
        let reached = whole.map_or(0, |generation| generation.progress);
        let is_second_test = self.is_second_test(worktype)?;

        for (iteration, PeerCheckpoint { program, path, state, .. }) in found.into_iter().rev() {
            let name = path.display();
            let state = match iteration {
                Ok(iteration) if iteration <= reached => break,
                _ if is_second_test => Err(ReadError::Unusable(
                    "another assignment's result may rest on it, and this test must be independent"
                        .into(),
                )),
                Ok(iteration) if iteration > self.goal => Err(ReadError::Unusable(format!(
                    "it is at iteration {iteration}, past this run's end"
                ))),
                iteration => iteration.and_then(|_| state(&path, exponent)),
            };
            let cause = match state {
                Ok(state) => {
                    report(Event::Notice(format!(
                        "checking and importing {program}'s checkpoint {name}"
                    )));
                    match save(state, report) {
                        Err(minim_primality::Error::Unsound { reason }) => reason.to_owned(),
                        saved => return Ok(saved?),
                    }
                }
                Err(ReadError::Io(cause)) => {
                    return Err(StoreError::io("read", &path)(cause).into());
                }
                Err(ReadError::Unusable(cause)) => cause,
            };
            report(Event::Warning(format!("nothing in {name} is used, because {cause}")));
        }
        Ok(())
    }
}
