//! A work folder: its settings, and where it keeps each thing.

use std::path::{Path, PathBuf};

use minim_job::Report;
use minim_store::{Format, Generations};

use crate::settings::{CHECKPOINTS, USUAL_RESULTS};
use crate::work_file::Worktodo;
use crate::{Error, Settings, autoprimenet, peer_settings, settings_file};

#[derive(Clone, Debug)]
pub struct WorkDir {
    pub(crate) path: PathBuf,
    /// The settings of the command line alone.
    pub(crate) flags: Settings,
    /// The settings in force.
    pub settings: Settings,
}

impl WorkDir {
    /// The folder at `path`. Its `minim.toml`, and then the peers' settings, fill in whatever
    /// `flags` leave unset. What the user should know about the folder is reported.
    pub fn open(path: &Path, flags: Settings, report: Report) -> Result<Self, Error> {
        autoprimenet::warn_if_present(path, report);
        let own = flags.clone().or(settings_file::read(path)?);
        let settings = peer_settings::add_to(own, path, report)?;
        Ok(Self { path: path.to_owned(), flags, settings })
    }

    pub(crate) fn work_file(&self, name: &str) -> Worktodo {
        Worktodo(self.path.join(name))
    }

    /// The file that takes the results of the named work file, or of jobs that have none.
    pub(crate) fn results_path(&self, work_file: Option<&str>) -> PathBuf {
        let name = match work_file.and_then(autoprimenet::worker_number) {
            Some(worker) => format!("results-{worker}.txt"),
            None => self.settings.peer_results.clone().unwrap_or(USUAL_RESULTS.into()),
        };
        self.settings.results.clone().unwrap_or_else(|| self.path.join(name))
    }

    pub(crate) fn checkpoints(&self) -> PathBuf {
        self.path.join(CHECKPOINTS)
    }

    /// The files under `checkpoints/` with `extension`.
    pub(crate) fn checkpoint_files(&self, extension: &str) -> impl Iterator<Item = PathBuf> {
        let folder = self.checkpoints();
        let names = minim_store::file_names(&folder).unwrap_or_default();
        let paths = names.into_iter().map(move |name| folder.join(name));
        paths.filter(move |path| path.extension().is_some_and(|end| end == extension))
    }

    /// The iterations or classes of the furthest checkpoint in `checkpoints/name`.
    pub(crate) fn steps_saved(&self, name: &str) -> u64 {
        // None is opened, so any format will do.
        let generations = Generations::new(self.checkpoints().join(name), Format::new("any", 1));
        generations.list().unwrap_or_default().first().map_or(0, |generation| generation.progress)
    }
}
