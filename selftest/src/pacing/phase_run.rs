//! What the streams' threads share during one run of one phase.

use std::convert::Infallible;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use minim_job::{Fault, Stopwatch};

use crate::event::Progress;
use crate::phase::Workload;
use crate::plan::Plan;
use crate::{Phase, VerifiedWork};

/// A piece may run this share of a phase's length past its end.
const OVERRUN: f64 = 0.25;

pub(crate) struct PhaseRun {
    pub(super) phase: Phase,
    pub(super) length: Duration,
    pub(super) is_polite: bool,
    is_halted: AtomicBool,
    /// Held by the stream whose LL is on the card. Two residues at once would share the cache.
    ll_turn: Mutex<()>,
    counters: Mutex<Counters>,
}

#[derive(Default)]
struct Counters {
    stopwatch: Stopwatch,
    /// When the last work that counts towards the speed was done.
    last_counted: Duration,
    unreported: Option<Progress>,
}

impl PhaseRun {
    pub(crate) fn new(phase: Phase, plan: &Plan) -> Self {
        Self {
            phase,
            length: plan.phase_length,
            is_polite: plan.polite,
            is_halted: AtomicBool::new(false),
            ll_turn: Mutex::default(),
            counters: Mutex::default(),
        }
    }

    pub(crate) fn elapsed(&self) -> Duration {
        lock(&self.counters).stopwatch.elapsed()
    }

    /// Ends the whole test, as soon as each stream has ended its slice.
    pub(crate) fn halt(&self) {
        self.is_halted.store(true, Ordering::Relaxed);
    }

    pub(crate) fn is_halted(&self) -> bool {
        self.is_halted.load(Ordering::Relaxed)
    }

    /// The time by which its last piece should be done.
    pub(super) fn deadline(&self) -> Duration {
        self.length.mul_f64(1.0 + OVERRUN)
    }

    /// Any work shows that the card is alive, but only the main workload's gives the speed.
    pub(super) fn add_done(&self, workload: Workload, done: u64) {
        let Counters { stopwatch, last_counted, unreported } = &mut *lock(&self.counters);
        let progress = unreported.get_or_insert_default();
        if workload == self.phase.workloads()[0] {
            let before = std::mem::replace(last_counted, stopwatch.elapsed());
            progress.done += done;
            progress.took_seconds += (*last_counted - before).as_secs_f64();
        }
    }

    pub(crate) fn add_verified(&self, verified: VerifiedWork) {
        lock(&self.counters).unreported.get_or_insert_default().verified += verified;
    }

    /// What has been added since the last call, if anything has.
    pub(crate) fn take_progress(&self) -> Option<Progress> {
        lock(&self.counters).unreported.take()
    }
}

/// One workload's part in a [`PhaseRun`]. Its streams each hold it until they are done.
pub(crate) struct WorkloadRun {
    pub(crate) phase_run: Arc<PhaseRun>,
    pub(crate) workload: Workload,
    /// Held by the one stream of factoring that may run beside LL.
    factoring_turn: Mutex<()>,
    has_begun: AtomicBool,
    fault: Option<Fault>,
    /// The main workload's part, if this is another's.
    main: Weak<WorkloadRun>,
    /// Dropped when the last stream is done, which is how the phase is known to have ended.
    _running: Sender<Infallible>,
}

impl WorkloadRun {
    /// One for each workload of the phase. The first is the main one, and gets the `fault`.
    pub(crate) fn all(
        phase_run: &Arc<PhaseRun>,
        mut fault: Option<Fault>,
        running: Sender<Infallible>,
    ) -> Vec<Arc<Self>> {
        let mut runs = Vec::new();
        for &workload in phase_run.phase.workloads() {
            runs.push(Arc::new(Self {
                phase_run: phase_run.clone(),
                workload,
                factoring_turn: Mutex::default(),
                has_begun: AtomicBool::new(false),
                fault: fault.take(),
                main: runs.first().map(Arc::downgrade).unwrap_or_default(),
                _running: running.clone(),
            }));
        }
        runs
    }

    /// Waits for the other streams to leave the card, if they take turns on it.
    pub(super) fn wait_for_turn(&self) -> Option<MutexGuard<'_, ()>> {
        let ll_turn = &self.phase_run.ll_turn;
        if self.workload.is_ll() {
            return Some(lock(ll_turn));
        }
        // LL gets its share in the gaps that a single stream of factoring leaves. While LL loads or
        // checks, a second stream closes them.
        let is_beside_ll = self.workload == Workload::TfBesideLl && ll_turn.try_lock().is_err();
        is_beside_ll.then(|| lock(&self.factoring_turn))
    }

    /// Other workloads keep the card busy through the main one's last check. They stop at the
    /// deadline all the same, so that if the main one hangs, the watchdog sees no more progress.
    pub(crate) fn is_over(&self) -> bool {
        let run = &self.phase_run;
        let end = if self.main.strong_count() > 0 { run.deadline() } else { run.length };
        run.is_halted() || run.elapsed() >= end
    }

    /// Whether there is time for another piece, and the fault to inject into it. However short the
    /// phase, its first piece is done.
    pub(crate) fn claim_piece(&self) -> (bool, Option<Fault>) {
        let has_begun = self.has_begun.swap(true, Ordering::Relaxed);
        if has_begun { (!self.is_over(), None) } else { (true, self.fault) }
    }
}

/// One thread's panic ends the worker anyway, so the others need not panic too.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;
    use crate::SelftestRequest;

    #[test]
    fn factoring_takes_turns_only_while_ll_is_on_the_card() {
        let plan = Plan::new(&SelftestRequest::default(), None).unwrap();
        let phase_run = Arc::new(PhaseRun::new(Phase::Together, &plan));
        let runs = WorkloadRun::all(&phase_run, None, mpsc::channel().0);
        let (ll, factoring) = (&runs[0], &runs[1]);
        let turn = ll.wait_for_turn();
        assert!(factoring.wait_for_turn().is_some());
        drop(turn);
        assert!(factoring.wait_for_turn().is_none());
    }
}
