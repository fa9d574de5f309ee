//! One run of one phase: what its lanes share.

use std::convert::Infallible;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use crate::event::Progress;
use crate::plan::Plan;
use crate::stopwatch::Stopwatch;
use crate::work::Rig;
use crate::{Amount, Fault, Phase};

/// How much work a lane queues at once. Short slices keep a desktop usable, give bursts sharp
/// edges, and let LL's short kernels in between factoring's long ones.
const LONG_SLICE: Duration = Duration::from_millis(50);
const SHORT_SLICE: Duration = Duration::from_millis(6);

/// A piece may run this share of a phase's length past its end.
const OVERRUN: f64 = 0.25;

pub(super) struct Stint {
    pub(super) phase: Phase,
    pub(super) length: Duration,
    is_polite: bool,
    is_halted: AtomicBool,
    /// Held by the lane whose LL is on the card.
    squaring: Mutex<()>,
    books: Mutex<Books>,
}

struct Books {
    stopwatch: Stopwatch,
    /// When the last work that counts towards the speed was done.
    last_counted: Duration,
    untold: Option<Progress>,
}

impl Stint {
    pub(super) fn new(phase: Phase, plan: &Plan) -> Self {
        let books =
            Books { stopwatch: Stopwatch::start(), last_counted: Duration::ZERO, untold: None };
        Self {
            phase,
            length: plan.phase_length,
            is_polite: plan.polite,
            is_halted: AtomicBool::new(false),
            squaring: Mutex::new(()),
            books: Mutex::new(books),
        }
    }

    pub(super) fn elapsed(&self) -> Duration {
        lock(&self.books).stopwatch.look()
    }

    /// Ends the whole test, as soon as each lane has ended its slice.
    pub(super) fn halt(&self) {
        self.is_halted.store(true, Ordering::Relaxed);
    }

    pub(super) fn is_halted(&self) -> bool {
        self.is_halted.load(Ordering::Relaxed)
    }

    /// The time by which its last piece should be done.
    pub(super) fn deadline(&self) -> Duration {
        self.length.mul_f64(1.0 + OVERRUN)
    }

    /// Notes that `rig` has done so many of its units. Only the phase's first rig sets its speed.
    pub(super) fn note_done(&self, rig: Rig, done: u64) {
        let books = &mut *lock(&self.books);
        let progress = books.untold.get_or_insert_default();
        if rig == self.phase.rigs()[0] {
            let before = std::mem::replace(&mut books.last_counted, books.stopwatch.look());
            progress.done += done;
            progress.took_seconds += (books.last_counted - before).as_secs_f64();
        }
    }

    pub(super) fn note_verified(&self, amount: Amount) {
        lock(&self.books).untold.get_or_insert_default().verified += amount;
    }

    /// What has been noted since the last call, if anything has.
    pub(super) fn take_progress(&self) -> Option<Progress> {
        lock(&self.books).untold.take()
    }
}

/// The lanes of one rig, within a stint.
pub(super) struct Crew {
    pub(super) stint: Arc<Stint>,
    pub(super) rig: Rig,
    card: Mutex<()>,
    has_begun: AtomicBool,
    fault: Option<Fault>,
    /// The crew of the phase's first rig, if this is another's.
    leader: Weak<Crew>,
    /// Dropped when the last lane is done, which is how the phase is known to have ended.
    _at_work: Sender<Infallible>,
}

impl Crew {
    pub(super) fn new(
        stint: Arc<Stint>,
        rig: Rig,
        fault: Option<Fault>,
        leader: Weak<Self>,
        at_work: Sender<Infallible>,
    ) -> Self {
        Self {
            stint,
            rig,
            card: Mutex::new(()),
            has_begun: AtomicBool::new(false),
            fault,
            leader,
            _at_work: at_work,
        }
    }

    /// LL keeps its long slices beside factoring, since it must fill the gaps that factoring leaves.
    pub(super) fn slice(&self) -> Duration {
        let Stint { is_polite, phase, .. } = *self.stint;
        let is_short = is_polite || phase == Phase::Bursts || self.rig == Rig::TfBesideLl;
        if is_short { SHORT_SLICE } else { LONG_SLICE }
    }

    /// Waits for the other lanes to leave the card, if they take turns on it.
    pub(super) fn await_card(&self) -> Option<MutexGuard<'_, ()>> {
        if self.rig.takes_turns() {
            return Some(lock(&self.stint.squaring));
        }
        // LL gets its share in the gaps that a single lane of factoring leaves. While LL loads or
        // checks, a second lane closes them.
        let is_beside_ll = self.rig == Rig::TfBesideLl && self.stint.squaring.try_lock().is_err();
        is_beside_ll.then(|| lock(&self.card))
    }

    /// Other work keeps the card busy through the leader's last check. It stops at the deadline all
    /// the same, so that a leader which hangs leaves the worker silent.
    pub(super) fn is_over(&self) -> bool {
        let stint = &self.stint;
        let end = if self.leader.strong_count() > 0 { stint.deadline() } else { stint.length };
        stint.is_halted() || stint.elapsed() >= end
    }

    /// Whether there is time for another piece, and the fault that it is to suffer. However short
    /// the phase, its first piece is done.
    pub(super) fn claim_piece(&self) -> (bool, Option<Fault>) {
        let is_first = !self.has_begun.swap(true, Ordering::Relaxed);
        (is_first || !self.is_over(), self.fault.filter(|_| is_first))
    }
}

/// A lane's panic ends the worker anyway, so the others need not panic too.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;
    use crate::Request;

    #[test]
    fn factoring_takes_turns_only_while_ll_is_on_the_card() {
        let plan = Plan::new(&Request::default(), None).unwrap();
        let stint = Arc::new(Stint::new(Phase::Together, &plan));
        let [ll, factoring] = [Rig::LlBeyondL2, Rig::TfBesideLl]
            .map(|rig| Crew::new(stint.clone(), rig, None, Weak::new(), mpsc::channel().0));
        let turn = ll.await_card();
        assert!(factoring.await_card().is_some());
        drop(turn);
        assert!(factoring.await_card().is_none());
    }
}
