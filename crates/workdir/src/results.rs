//! The results file, which AutoPrimeNet may be reading meanwhile.

use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use minim_job::{Event, Report, Stop};
use minim_store::LckFile;

use crate::Error;

/// Others hold this lock for moments. One that outlasts this was left by a crash.
const LONGEST_WAIT: Duration = Duration::from_secs(10 * 60);

/// Fails if a result could not be appended to `path`, so that nobody learns it weeks later.
pub(crate) fn check_writable(path: &Path) -> Result<(), Error> {
    let has_folder = path.parent().is_none_or(|folder| folder.join(".").is_dir());
    match File::options().append(true).open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound && has_folder => Ok(()),
        opened => Ok(opened.map(drop).map_err(minim_store::Error::io("append to", path))?),
    }
}

/// Appends `line` under the file's `.lck`, unless it is there already.
pub(crate) fn append(path: &Path, line: &str, stop: &Stop, report: Report) -> Result<(), Error> {
    let (start, lock) = (Instant::now(), LckFile::path_for(path));
    let mut announced = false;
    loop {
        if let Some(_held) = LckFile::try_acquire(path)? {
            return Ok(minim_store::append_line_once(path, line)?);
        }
        if stop.is_requested() || start.elapsed() > LONGEST_WAIT {
            return Err(Error::ResultsLocked { lock });
        }
        if !std::mem::replace(&mut announced, true) {
            report(Event::Notice(format!(
                "waiting for another program to release {}",
                lock.display()
            )));
        }
        thread::sleep(Duration::from_millis(100));
    }
}
