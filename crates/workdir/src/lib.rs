//! A work folder.
//!
//! A [`WorkDir`] has [`Settings`], keeps saved state under `checkpoints/`, and gives each job that
//! runs in it one owner and exactly one result line, whenever its process is killed.

mod error;
mod journal;
mod ll;
mod results;
mod settings;

use std::path::{Path, PathBuf};

pub use error::Error;
pub use ll::LlTask;
pub use settings::Settings;

/// A folder in which jobs run.
#[derive(Clone, Debug)]
pub struct WorkDir {
    path: PathBuf,
    settings: Settings,
}

impl WorkDir {
    /// The folder at `path`, whose `minim.toml` fills in whatever `flags` leave unset.
    pub fn open(path: &Path, flags: Settings) -> Result<Self, Error> {
        Ok(Self { path: path.to_owned(), settings: flags.or(Settings::read(path)?) })
    }

    /// The settings in force.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The file to which results are appended.
    pub fn results_path(&self) -> PathBuf {
        self.settings.results.clone().unwrap_or_else(|| self.path.join("results.json.txt"))
    }
}
