//! Add files, whose lines are moved to the end of their work file.
//!
//! Others may append to one without a lock, and a line written to a removed file is lost. So an add file
//! is first renamed, which sends new writers to a new one, and is removed only once its writers are gone.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use minim_gimps::WorkFile;
use minim_job::{Event, Report};
use minim_store::{LckFile, with_suffix};

use crate::Error;
use crate::file_lock::FileLock;
use crate::work_file::Worktodo;

/// The time for a writer that found the file just before its renaming to open it.
const GRACE: Duration = Duration::from_millis(20);

/// The names of the add files of `work_file`. An example takes none, since they are meant for real work.
pub(crate) fn names(work_file: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let takes_any = work_file.extension().is_none_or(|end| end != "add" && end != "example");
    let names = ["add", "add.txt"].map(|end| work_file.with_extension(end));
    takes_any.then_some(names).into_iter().flatten()
}

/// Those of `names` that are there, renamed or not.
pub(crate) fn waiting(names: impl IntoIterator<Item = PathBuf>) -> impl Iterator<Item = PathBuf> {
    names.into_iter().flat_map(|name| [renamed(&name), name]).filter(|path| path.is_file())
}

fn renamed(add_file: &Path) -> PathBuf {
    with_suffix(add_file, ".merging")
}

impl Worktodo {
    /// Whether it, or an add file of its, is there.
    pub(crate) fn exists(&self) -> bool {
        self.0.is_file() || waiting(names(&self.0)).next().is_some()
    }

    pub(crate) fn require(&self) -> Result<(), Error> {
        if self.exists() { Ok(()) } else { Err(Error::NoWorkFile { path: self.0.clone() }) }
    }

    /// The text as it will be once the add files `names` are merged. `on_refusal` is told of each that cannot be.
    pub(crate) fn text_with_additions(
        &self,
        names: Vec<PathBuf>,
        mut on_refusal: impl FnMut(&Path, Error),
    ) -> Result<Arc<WorkFile>, Error> {
        let mut text = self.text()?;
        for path in waiting(names) {
            match joined(&text, &path) {
                Ok(longer) => text = Arc::new(longer),
                Err(error) => on_refusal(&path, error),
            }
        }
        Ok(text)
    }

    /// Moves the lines of the add files `names` here. The work file's lock is taken first, as by AutoPrimeNet.
    pub(crate) fn merge_add_files(
        &self,
        names: Vec<PathBuf>,
        held: &FileLock,
        report: Report,
    ) -> Result<(), Error> {
        let is_there = |name: &PathBuf| name.is_file() || renamed(name).is_file();
        for name in names.into_iter().filter(is_there) {
            // mfaktc takes the two locks in the other order, so waiting here could be for ever.
            let Some(_also_held) = LckFile::try_acquire(&name)? else { continue };
            let renamed = renamed(&name);
            minim_store::complete_edit(&name)?;
            // A file that is refused keeps its name, and so does a bind mount.
            joined(&*self.text()?, &name)?;
            let may_rename = !renamed.exists() && !minim_store::has_unfinished_edit(&name);
            if may_rename && minim_store::rename(&name, &renamed).is_ok() {
                thread::sleep(GRACE);
            }
            let is_closed = !minim_os::has_writer(&renamed);
            let mut is_any_added = self.take_lines(&renamed, held)?;
            if is_closed && renamed.metadata().is_ok_and(|file| file.len() == 0) {
                minim_store::remove(&renamed)?;
            }
            is_any_added |= self.take_lines(&name, held)?;
            if is_any_added {
                report(Event::Notice(format!("added the lines of {}", name.display())));
            }
        }
        Ok(())
    }

    /// Empties `add_file` into this one, but for a line that is still being written. Returns whether it had any.
    fn take_lines(&self, add_file: &Path, held: &FileLock) -> Result<bool, Error> {
        joined(&*self.text()?, add_file)?;
        let mut is_any_added = false;
        minim_store::edit(add_file, |saved, has_writer| {
            let last_ending = saved.iter().rposition(|&byte| byte == b'\n');
            let end = if has_writer { last_ending.map_or(0, |at| at + 1) } else { saved.len() };
            if end == 0 {
                return Ok(None);
            }
            let created = File::options().append(true).create(true).open(&self.0).map(drop);
            created
                .or_else(|error| if self.0.exists() { Ok(()) } else { Err(error) })
                .map_err(minim_store::Error::io("create", &self.0))?;
            let added = WorkFile::decode(&saved[..end]);
            self.edit(held, |text| Some(text.followed_by(&added).as_bytes().to_vec()))?;
            is_any_added = true;
            Ok::<_, Error>(Some(saved[end..].to_vec()))
        })?;
        Ok(is_any_added)
    }
}

/// `text` with the lines of `add_file`, unless that would be too long.
fn joined(text: &WorkFile, add_file: &Path) -> Result<WorkFile, Error> {
    let added = WorkFile::read(add_file)?.unwrap_or_default();
    let is_being_written = !added.is_ended() && minim_os::has_writer(add_file);
    let joined = text.followed_by(&if is_being_written { added.with_writer() } else { added });
    if joined.as_bytes().len() as u64 > WorkFile::MAX_BYTES {
        return Err(Error::AddFileTooLarge { path: add_file.to_owned() });
    }
    Ok(joined)
}
