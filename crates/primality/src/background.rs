//! Work on another thread, which nobody has to wait for.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

/// A value on its way. Dropping it lets the thread run out unheard, so a stop is never held up.
pub(crate) struct Background<T>(Receiver<T>);

impl<T: Send + 'static> Background<T> {
    pub(crate) fn start(work: impl FnOnce() -> T + Send + 'static) -> Self {
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || drop(sender.send(work())));
        Self(receiver)
    }

    /// Takes the value out of `slot` if it arrives within `patience`.
    pub(crate) fn take(slot: &mut Option<Self>, patience: Duration) -> Option<T> {
        let value = match slot.as_ref()?.0.recv_timeout(patience) {
            Ok(value) => value,
            Err(RecvTimeoutError::Timeout) => return None,
            Err(RecvTimeoutError::Disconnected) => panic!("a background thread panicked"),
        };
        *slot = None;
        Some(value)
    }
}
