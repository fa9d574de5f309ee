//! Taking turns on the card: jobs use it together, and a trial or tuning alone.

use std::sync::{Mutex, PoisonError, RwLock, RwLockReadGuard};

#[derive(Default)]
pub(super) struct Card {
    users: RwLock<()>,
    /// A trial holds this while it waits. Otherwise a job, which gives up its turn only to ask for
    /// the next at once, would always be back before the trial woke.
    door: Mutex<()>,
}

impl Card {
    /// A turn beside other jobs, once any trial is over.
    pub(super) fn turn(&self) -> RwLockReadGuard<'_, ()> {
        let _door = self.door.lock();
        self.users.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Does `trial` once every job has ended its turn.
    pub(super) fn alone<T>(&self, trial: impl FnOnce() -> T) -> T {
        let _held = (self.door.lock(), self.users.write());
        trial()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
    use std::thread;
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_trial_gets_the_card_from_a_job_that_never_rests() {
        let (card, turns) = (Card::default(), AtomicU32::new(0));
        thread::scope(|scope| {
            scope.spawn(|| {
                while turns.load(SeqCst) < 200 {
                    let _turn = card.turn();
                    turns.fetch_add(1, SeqCst);
                    thread::sleep(Duration::from_millis(5));
                }
            });
            while turns.load(SeqCst) == 0 {
                thread::yield_now();
            }
            let [before, after] = card.alone(|| {
                let before = turns.load(SeqCst);
                thread::sleep(Duration::from_millis(50));
                [before, turns.load(SeqCst)]
            });
            assert!(before < 200 && after == before, "{before}, {after}");
        });
    }
}
