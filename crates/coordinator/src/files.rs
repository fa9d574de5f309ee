//! A run's work files, each with its own folder.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use minim_job::{Event, Report};
use minim_workdir::{Lister, Settings, WorkDir};

use crate::{Error, Request, job};

/// A work file.
#[derive(Clone)]
pub(crate) struct File {
    pub(crate) folder: WorkDir,
    pub(crate) name: String,
    pub(crate) path: PathBuf,
}

impl File {
    /// The files of `request`, each once. What several share is said only once.
    pub(crate) fn all(request: &Request, report: Report) -> Result<Vec<Self>, Error> {
        let (mut files, mut seen, mut said) = (Vec::new(), HashSet::new(), Vec::<Event>::new());
        let mut once = |event: Event| {
            if !said.contains(&event) {
                said.push(event.clone());
                report(event);
            }
        };
        for path in &request.files {
            let file = Self::open(path, request.flags.clone(), &mut once)?;
            let Ok(folder) = path.with_file_name(".").canonicalize() else {
                return Err(minim_workdir::Error::NoWorkFile { path: path.clone() }.into());
            };
            files.extend(seen.insert(folder.join(&file.name)).then_some(file));
        }
        Ok(files)
    }

    pub(crate) fn open(path: &Path, flags: Settings, report: Report) -> Result<Self, Error> {
        let name = path.file_name().and_then(|name| name.to_str()).filter(|_| !path.is_dir());
        let name = name.ok_or_else(|| Error::NotAFile { path: path.to_owned() })?.to_owned();
        let folder = WorkDir::open(path.parent().unwrap_or(Path::new("")), flags, report)?;
        Ok(Self { folder, name, path: path.to_owned() })
    }

    pub(crate) fn lister(&self) -> Lister {
        self.folder.lister(&self.name, job::tasks())
    }
}
