//! A work file on disk, which people, AutoPrimeNet and other runs may be changing meanwhile.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use minim_gimps::WorkFile;
use minim_job::{Report, Stop};

use crate::file_lock::FileLock;
use crate::{Error, links};

/// A longer file is not read and rewritten for every job.
const MAX_SHORT_BYTES: u64 = 16 << 10;

pub(crate) struct Worktodo(pub(crate) PathBuf);

impl Worktodo {
    pub(crate) fn bytes(&self) -> u64 {
        self.0.metadata().map_or(0, |file| file.len())
    }

    pub(crate) fn is_long(&self) -> bool {
        self.bytes() > MAX_SHORT_BYTES
    }

    pub(crate) fn lock(&self, stop: &Stop, report: Report) -> Result<FileLock, Error> {
        FileLock::wait(|| self.try_lock(), stop, report)
    }

    /// Locks it under each of its names, and completes any edit that a crash cut short.
    pub(crate) fn try_lock(&self) -> Result<FileLock, Error> {
        links::register(&self.0)?;
        let mut names = links::other_names(&self.0);
        names.push(self.0.clone());
        // Runs that took them in different orders could keep each other out for long.
        names.sort_by_cached_key(|name| links::absolute(name));
        let held = FileLock::try_acquire(&names)?;
        names.iter().try_for_each(|name| minim_store::complete_edit(name))?;
        Ok(held)
    }

    /// The text as it is now. A missing file has none.
    pub(crate) fn text(&self) -> Result<Arc<WorkFile>, Error> {
        if self.0.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir()) {
            return Err(Error::NotRegular { path: self.0.clone() });
        }
        let read = || Ok(Arc::new(WorkFile::read(&self.0)?.unwrap_or_default()));
        let before = stamp(&self.0);
        let text = match before {
            Some(stamp) if self.is_long() => Remembered::text(&self.0, stamp, read)?,
            _ => read()?,
        };
        // A writer may also have ended its line and closed the file, since that was read.
        let is_being_written =
            !text.is_ended() && (minim_os::has_writer(&self.0) || stamp(&self.0) != before);
        Ok(if is_being_written { Arc::new(text.with_writer()) } else { text })
    }

    /// Writes what `change` makes of the text, if it makes anything of it.
    pub(crate) fn edit(
        &self,
        _held: &FileLock,
        change: impl Fn(&WorkFile) -> Option<Vec<u8>>,
    ) -> Result<(), Error> {
        // This refuses a file past the limit, before all of it is read.
        self.text()?;
        minim_store::edit(&self.0, |saved, has_writer| {
            let text = WorkFile::decode(saved);
            Ok(change(&if has_writer { text.with_writer() } else { text }))
        })
    }
}

/// A file's time and size.
pub(crate) type Stamp = (SystemTime, u64);

/// Opening the file makes a network file system ask its server.
pub(crate) fn stamp(path: &Path) -> Option<Stamp> {
    let metadata =
        path.is_file().then(|| File::open(path))?.and_then(|file| file.metadata()).ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}

/// The text of a long file, kept while the file stays the same.
struct Remembered {
    path: PathBuf,
    stamp: Stamp,
    first_seen: Instant,
    /// Whether it was read after the file system's clock had moved on. Any later change shows in the stamp.
    is_certain: bool,
    text: Arc<WorkFile>,
}

impl Remembered {
    fn text(
        path: &Path,
        stamp: Stamp,
        read: impl FnOnce() -> Result<Arc<WorkFile>, Error>,
    ) -> Result<Arc<WorkFile>, Error> {
        // Each job of a worker opens its folder anew, so this belongs to the process.
        static FILES: Mutex<Vec<Remembered>> = Mutex::new(Vec::new());
        let mut files = FILES.lock().unwrap_or_else(PoisonError::into_inner);
        files.retain(|file| file.path != path || file.stamp == stamp);
        let Some(file) = files.iter_mut().find(|file| file.path == path) else {
            let (path, first_seen, text) = (path.to_owned(), Instant::now(), read()?);
            files.push(Self { path, stamp, first_seen, is_certain: false, text: text.clone() });
            return Ok(text);
        };
        if !file.is_certain {
            let is_certain = file.first_seen.elapsed() > clock_tick(stamp);
            let text = read()?;
            // The old one has its index.
            if text.as_bytes() != file.text.as_bytes() {
                file.text = text;
            }
            file.is_certain = is_certain;
        }
        Ok(file.text.clone())
    }
}

/// How long two changes of a file can have the same time. FAT counts in steps of two seconds.
fn clock_tick((time, _): Stamp) -> Duration {
    let has_fraction = time.duration_since(UNIX_EPOCH).is_ok_and(|time| time.subsec_nanos() > 0);
    Duration::from_millis(if has_fraction { 20 } else { 2000 })
}
