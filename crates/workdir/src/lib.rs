//! A work folder.
//!
//! A [`WorkDir`] has [`Settings`], keeps saved state under `checkpoints/`, and gives each job that
//! runs in it one owner and exactly one result line, whenever its process is killed. It runs single
//! jobs, and a [`Queue`] runs those of a work file.

mod autoprimenet;
mod cert;
mod claim;
mod error;
mod import;
mod listing;
mod ll;
mod prp;
mod queue;
mod settings;
mod settings_file;
mod shared_files;
mod stage;
mod standing;
mod start;
mod takeover;
mod task;
mod test;
mod tf;
mod tuning;
mod verify;

use std::path::{Path, PathBuf};

use minim_gimps::Work;
use minim_gimps::mfaktc::Ini;
use minim_job::{Event, Report};

pub use error::Error;
pub use listing::{Lister, Listing, Skipped};
pub use ll::LlTask;
pub use prp::PrpTask;
pub use queue::{Queue, Ran, Tally};
pub use settings::{DiskSize, Settings};
pub use stage::TfTask;
pub use standing::Standing;
pub use task::{Outcome, Task};
pub use test::TestTask;

const RESULTS: &str = "results.json.txt";

/// A folder in which jobs run.
#[derive(Clone, Debug)]
pub struct WorkDir {
    path: PathBuf,
    settings: Settings,
}

impl WorkDir {
    /// The folder at `path`. Its `minim.toml`, and then the peers' settings, fill in whatever
    /// `flags` leave unset. What the user should know about the folder is reported.
    pub fn open(path: &Path, flags: Settings, report: Report) -> Result<Self, Error> {
        let mut ini = Ini::read(&path.join("mfaktc.ini"))?;
        ini.complaints.drain(..).for_each(|complaint| report(Event::Warning(complaint)));
        autoprimenet::warn_if_present(path, report);
        let settings = flags.or(settings_file::read(path)?).or(Settings::from_mfaktc(ini));
        Ok(Self {
            path: path.to_owned(),
            settings: settings.or(Settings::from_peers(path, report)),
        })
    }

    /// The settings in force.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The name of the work file to use when none is given. A folder of PRPLL's has only `worktodo-0.txt`.
    pub fn default_work_file(&self) -> &str {
        let names = ["worktodo.txt", "worktodo-0.txt"];
        let present = names.into_iter().find(|name| self.work_file(name).is_ok());
        self.settings.work_file.as_deref().or(present).unwrap_or(names[0])
    }

    /// The file that takes the results of the named work file, or of jobs that have none.
    fn results_path(&self, work_file: Option<&str>) -> PathBuf {
        let name = match work_file.and_then(autoprimenet::worker_number) {
            Some(worker) => format!("results-{worker}.txt"),
            None => self.settings.peer_results.clone().unwrap_or(RESULTS.into()),
        };
        self.settings.results.clone().unwrap_or_else(|| self.path.join(name))
    }

    /// The folder of all saved state.
    fn saved(&self) -> PathBuf {
        self.path.join("checkpoints")
    }

    /// The folder of the saved state of `work`.
    fn saved_work(&self, work: Work) -> PathBuf {
        self.saved().join(task::saved_name(work))
    }
}
