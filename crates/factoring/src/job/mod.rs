//! A search as a job. The searcher is not trusted: every hit is verified here, and a class that
//! fails a check is searched again.

mod error;
mod options;
mod outcome;
mod state;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use minim_job::{Event, Job, Meter, Position, Progress, Report};
use minim_mersenne::Factor;

use crate::search::first_k_above;
use crate::{CLASS_MODULUS, ClassReport, Search, Searcher};
pub use error::Error;
pub use minim_job::Fault;
pub use options::{FactoringOptions, KRange, StopAfterFactor};
pub use outcome::FactoringOutcome;
pub use state::{FactoringCheckpoints, Findings};

/// A class that fails this often will not be cured by another try.
const MAX_FAILURES_OF_A_CLASS: u32 = 3;
/// The checks take samples, so a device that fails this many in one job also errs unseen.
const MAX_FAILURES: u32 = 20;

pub struct Factoring<'a> {
    search: Search,
    searcher: &'a mut dyn Searcher,
    options: FactoringOptions,
    checkpoints: Option<FactoringCheckpoints>,
    findings: Findings,
    /// Divisors that were known before. Their primes are neither reported nor a reason to stop.
    known: Vec<u128>,
    /// The classes still to do, ascending.
    pending: Vec<u32>,
    class_count: usize,
    failures: BTreeMap<u32, u32>,
    is_disk_refusing: bool,
    meter: Meter,
    /// When the last class was reported, or the job began.
    last_report: Instant,
}

impl<'a> Factoring<'a> {
    /// Goes on with `search` from `findings`. Without `checkpoints` nothing is saved.
    pub fn new(
        search: Search,
        searcher: &'a mut dyn Searcher,
        options: FactoringOptions,
        findings: Findings,
        checkpoints: Option<FactoringCheckpoints>,
    ) -> Result<Self, Error> {
        let class_count = search.classes().count();
        if let Some(Fault { at: class, .. }) = options.fault
            && class > class_count as u64
        {
            return Err(Error::FaultOutOfReach { class, class_count });
        }
        let open = |class: &u32| !search.k().is_empty() && !findings.classes.contains(class);
        Ok(Self {
            pending: search.classes().filter(open).collect(),
            search,
            searcher,
            options,
            checkpoints,
            findings,
            known: Vec::new(),
            class_count,
            failures: BTreeMap::new(),
            is_disk_refusing: false,
            meter: Meter::default(),
            last_report: Instant::now(),
        })
    }

    /// This job, with the factors that are `known` already.
    pub fn with_known_factors(self, known: Vec<u128>) -> Self {
        Self { known, ..self }
    }

    pub fn findings(&self) -> &Findings {
        &self.findings
    }

    /// A rough time for the rest, from a moment's work on the start of each class.
    pub fn estimate(&mut self) -> Result<Duration, Error> {
        let (k, count) = (self.search.k(), self.pending.len());
        if count == 0 {
            return Ok(Duration::ZERO);
        }
        let width = (k.end - k.start).min(u128::from(CLASS_MODULUS) << 19);
        let sample =
            Search::within(self.search.exponent(), self.search.bits(), k.start..k.start + width)?;
        let (start, mut done) = (Instant::now(), 0);
        while done == 0 {
            done = self.searcher.advance(&sample, &self.pending, Duration::from_millis(50))?.len();
        }
        self.last_report = Instant::now();
        let scale = (k.end - k.start) as f64 / width as f64 * count as f64 / done as f64;
        Ok(start.elapsed().mul_f64(scale))
    }

    fn is_over(&self) -> bool {
        self.pending.is_empty()
            || self.options.stop_after_factor == StopAfterFactor::Class
                && self.new_factors().next().is_some()
    }

    fn new_factors(&self) -> impl Iterator<Item = Factor> {
        self.findings.factors().filter(|&factor| self.is_new(factor))
    }

    fn is_new(&self, factor: Factor) -> bool {
        !self.known.iter().any(|&known| known != 0 && known.is_multiple_of(factor.get()))
    }

    fn done(&self) -> usize {
        self.class_count - self.pending.len()
    }

    fn position(&self) -> Position {
        Position::Classes(self.done() as u64)
    }

    /// How many classes may be searched before the fault is due. A due one is injected.
    fn classes_before_fault(&mut self, report: Report) -> usize {
        let next = self.done() + 1;
        if let Some(fault) = self.options.fault.take_if(|fault| fault.at <= next as u64) {
            report(Event::Notice(format!("injecting the fault in class number {}", fault.at)));
            self.searcher.spoil();
        }
        self.options.fault.map_or(self.pending.len(), |fault| fault.at as usize - next)
    }

    fn search_slice(&mut self, slice: Duration, report: Report) -> Result<(), Error> {
        let count = self.classes_before_fault(report).min(self.pending.len());
        let classes = self.searcher.advance(&self.search, &self.pending[..count], slice)?;
        if classes.is_empty() {
            report(Event::Heartbeat);
            return Ok(());
        }
        let elapsed = std::mem::replace(&mut self.last_report, Instant::now()).elapsed();
        self.meter.record(classes.len() as u64, elapsed);
        self.findings.elapsed = self.findings.elapsed.saturating_add(elapsed);

        let count = self.findings.factors.len();
        for class in classes {
            if !self.is_over() {
                self.accept(class, report)?;
            }
        }
        if self.findings.factors.len() > count && !self.is_over() {
            self.save(report)?;
        }
        let (done, goal) = (self.done() as u64, self.class_count as u64);
        let step_time = self.meter.recent_step_time();
        let (roundoff, ghz_days_per_day) = (None, Some(self.speed(step_time)));
        let errors = self.failures.values().sum();
        report(Event::Progress(Progress {
            done,
            goal,
            step_time,
            roundoff,
            ghz_days_per_day,
            errors,
        }));
        Ok(())
    }

    /// Counts a class as finished if it passed its checks and all its hits divide.
    fn accept(&mut self, searched: ClassReport, report: Report) -> Result<(), Error> {
        let ClassReport { class, hits, failure } = searched;
        let candidates = hits.iter().map(|&k| self.search.candidate(k));
        let verified = failure.map_or_else(|| state::factors_among(&self.search, candidates), Err);
        let factors: Vec<Factor> = match verified {
            Ok(factors) => factors,
            Err(cause) => return self.fail(class, cause, report),
        };
        for factor in factors {
            if self.findings.factors.insert(factor) && self.is_new(factor) {
                let exponent = self.search.exponent();
                report(Event::Notice(format!("M{exponent} has a factor: {factor}")));
            }
        }
        if let Ok(index) = self.pending.binary_search(&class) {
            self.findings.classes.insert(self.pending.remove(index));
        }
        Ok(())
    }

    fn fail(&mut self, class: u32, cause: String, report: Report) -> Result<(), Error> {
        report(Event::Checked { check: "class".into(), at: self.position(), passed: false });
        *self.failures.entry(class).or_default() += 1;
        let failures = self.failures.values().sum();
        if self.failures[&class] >= MAX_FAILURES_OF_A_CLASS || failures >= MAX_FAILURES {
            return Err(Error::Uncured { failures, class, cause });
        }
        report(Event::Warning(format!("class {class} failed a check, and is redone: {cause}")));
        Ok(())
    }

    /// GHz-days per day, at `class_time` a class. Part of a bit level earns its share of the level.
    fn speed(&self, class_time: Duration) -> f64 {
        let (exponent, k) = (self.search.exponent(), self.search.k());
        let credit = self.search.bits().map(|low| {
            let (first, end) = (first_k_above(exponent, low), first_k_above(exponent, low + 1));
            let covered = end.min(k.end).saturating_sub(first.max(k.start));
            exponent.factoring_credit(low..low + 1) * covered as f64 / (end - first).max(1) as f64
        });
        let days = class_time.as_secs_f64() * self.class_count as f64 / 86_400.0;
        if days > 0.0 { credit.sum::<f64>() / days } else { 0.0 }
    }

    fn outcome(&self) -> FactoringOutcome {
        FactoringOutcome {
            exponent: self.search.exponent(),
            bitlo: self.search.bits().start,
            bithi: self.search.bits().end,
            factors: self.new_factors().collect(),
            known_factors: self.findings.factors().filter(|&it| !self.is_new(it)).collect(),
            complete: self.pending.is_empty(),
            k_limited: Search::new(self.search.exponent(), self.search.bits()).as_ref()
                != Ok(&self.search),
            ghz_days_per_day: self.speed(self.meter.mean_step_time()),
            interrupted: !self.is_over(),
            errors: self.failures.values().sum(),
            kernel: self.searcher.kernel_name(&self.search),
        }
    }
}

impl Job for Factoring<'_> {
    type Outcome = FactoringOutcome;
    type Error = Error;

    fn advance(
        &mut self,
        slice: Duration,
        report: Report,
    ) -> Result<Option<FactoringOutcome>, Error> {
        if !self.is_over()
            && let Err(error) = self.search_slice(slice, report)
        {
            self.save(report)?;
            return Err(error);
        }
        Ok(self.is_over().then(|| self.outcome()))
    }

    fn save(&mut self, report: Report) -> Result<(), Error> {
        let Some(checkpoints) = &self.checkpoints else { return Ok(()) };
        let saved = checkpoints.save(&self.search, &self.findings);
        let was_refusing = std::mem::replace(&mut self.is_disk_refusing, saved.is_err());
        match saved {
            Ok(()) => report(Event::Saved(self.position())),
            Err(_) if was_refusing => {}
            Err(error) => report(Event::Warning(format!("{error}; the work goes on unsaved"))),
        }
        Ok(())
    }

    fn stop(&mut self, report: Report) -> Result<FactoringOutcome, Error> {
        // This failure loses work, so it is named even if it is not the first.
        self.is_disk_refusing = false;
        self.save(report)?;
        Ok(self.outcome())
    }
}
