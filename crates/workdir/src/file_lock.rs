//! Waiting for the `.lck` files by which we, AutoPrimeNet and the peers take turns with a shared file.

use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use minim_job::{Event, Report, Stop};
use minim_store::LckFile;

use crate::Error;

/// AutoPrimeNet holds a lock across calls to its server. One that outlasts this was left by a crash. By
/// then, one of ours from another host has gone stale.
const MAX_WAIT: Duration = LckFile::STALE_AFTER.saturating_add(Duration::from_secs(5));
/// A wait this short is for another run's ordinary use of the file: it goes unannounced, and outlasts a stop.
const BRIEF_WAIT: Duration = Duration::from_millis(250);

/// The locks on all the names of one file.
pub(crate) struct FileLock {
    _held: Vec<LckFile>,
}

impl FileLock {
    /// Locks all of `names` or none, and fails with [`Error::Locked`] if somebody holds one.
    pub(crate) fn try_acquire(names: &[PathBuf]) -> Result<Self, Error> {
        let acquire = |name: &PathBuf| {
            LckFile::try_acquire(name)?
                .ok_or_else(|| Error::Locked { lock: LckFile::path_for(name) })
        };
        Ok(Self { _held: names.iter().map(acquire).collect::<Result<_, _>>()? })
    }

    /// Calls `try_lock` until it no longer finds the file locked.
    pub(crate) fn wait(
        try_lock: impl Fn() -> Result<Self, Error>,
        stop: &Stop,
        report: Report,
    ) -> Result<Self, Error> {
        let (start, mut is_announced) = (Instant::now(), false);
        loop {
            let waited = start.elapsed();
            let patience = if stop.is_requested() { BRIEF_WAIT } else { MAX_WAIT };
            let lock = match try_lock() {
                Err(Error::Locked { lock }) if waited <= patience => lock,
                locked => return locked,
            };
            if waited > BRIEF_WAIT && !std::mem::replace(&mut is_announced, true) {
                report(Event::Notice(format!(
                    "waiting for another program to release {}, for up to 10 minutes: delete it if none is running",
                    lock.display()
                )));
            }
            report(Event::Heartbeat);
            thread::sleep(waited.clamp(Duration::from_millis(1), Duration::from_millis(100)));
        }
    }
}

/// `Ok(None)` in place of the error of a file that somebody else has locked.
pub(crate) fn unless_locked<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(Error::Locked { .. }) => Ok(None),
        result => result.map(Some),
    }
}
