//! Clearing the locks and the half-written files that a killed run left. A live run's stay.

use std::path::Path;

use minim_store::{LckFile, Lock};

use crate::{WorkDir, links};

impl WorkDir {
    /// Whatever cannot be removed is harmless, and is tried again by the next run.
    pub(crate) fn clear_leftovers(&self) {
        let results = self.results_path(None);
        for folder in [&self.path, &self.path.join("proof"), &results.with_file_name("")] {
            clear_folder(folder);
        }
        // The deepest files are a job's residues or stages.
        clear_tree(&self.checkpoints(), 2);
        self.checkpoint_files("lock").for_each(|lock| drop(Lock::try_acquire(&lock)));
        links::prune();
    }
}

fn clear_tree(folder: &Path, depth: u32) {
    clear_folder(folder);
    if depth > 0 {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        folders.for_each(|entry| clear_tree(&entry.path(), depth - 1));
    }
}

pub(crate) fn clear_folder(folder: &Path) {
    drop(minim_store::remove_partial_files(folder));
    let names = minim_store::file_names(folder).unwrap_or_default();
    for lock in names.iter().filter(|name| name.ends_with(".lck")) {
        LckFile::remove_if_stale(&folder.join(lock));
    }
}
