//! The totals of one card's events, as they come or from a log. Their size is bounded in any run.

use std::collections::BTreeMap;

use minim_topology::{Reading, Telemetry};

use crate::event::{Event, Progress};
use crate::series::Series;
use crate::{
    Card, CardFailure, CardReport, Mismatch, Phase, PhaseReport, Unit, Verdict, VerifiedWork,
    diagnosis,
};

/// The power and the busy share are averaged over up to a second, so they lag a new phase.
const SENSOR_LAG_SECONDS: f64 = 1.0;

const MAX_FAILURES_KEPT: usize = 100;

#[derive(Default)]
pub(crate) struct Record {
    pub(crate) card: Card,
    pub(crate) failures: Vec<CardFailure>,
    pub(crate) readings: Series<Reading>,
    pub(crate) speeds: Series<(Phase, f64)>,
    pub(crate) failure_times: Series<()>,
    /// The phase under way, and when it began.
    pub(crate) current: Option<(Phase, f64)>,
    /// How many phases have ended, over all rounds.
    pub(crate) phases_ended: u64,
    /// How the test ended, if it has, leaving wrong answers aside.
    pub(crate) ending: Option<Verdict>,
    failure_count: u64,
    reason: Option<String>,
    work: Vec<String>,
    /// The exponent, engine and length that each phase of LL alone times.
    ll_work: BTreeMap<Phase, String>,
    phases: BTreeMap<Phase, PhaseReport>,
    first_sensors: Option<Telemetry>,
    sensors: Telemetry,
}

impl Record {
    pub(crate) fn new(card: Card, phases: &[Phase]) -> Self {
        let mut record = Self { card, ..Self::default() };
        for &phase in phases {
            record.phase(phase);
        }
        record
    }

    /// Whether a phase has begun or something has failed, so that there is anything to draw.
    pub(crate) fn has_begun(&self) -> bool {
        self.current.is_some() || self.phases_ended > 0 || self.failure_count > 0
    }

    /// The totals of the phase `name`, which start at nothing.
    fn phase(&mut self, name: Phase) -> &mut PhaseReport {
        let speed_unit = name.workloads()[0].speed_unit();
        self.phases.entry(name).or_insert(PhaseReport { name, speed_unit, ..Default::default() })
    }

    /// Adds what happened `seconds` into the run.
    pub(crate) fn add(&mut self, seconds: f64, event: Event) {
        match event {
            Event::Started { .. } => {}
            Event::Prepared { work, phase } => {
                self.ll_work.extend(phase.map(|phase| (phase, work.clone())));
                if !self.work.contains(&work) {
                    self.work.push(work);
                }
            }
            Event::Began { phase } => {
                self.current = Some((phase, seconds));
                // This stands unless the phase ends.
                self.phase(phase).verdict = Some(Verdict::Interrupted);
            }
            Event::Progress(Progress { done, took_seconds, verified }) => {
                let Some((phase, _)) = self.current else { return };
                let totals = self.phase(phase);
                totals.verified += verified;
                totals.speed.sum += done as f64;
                totals.speed.weight += took_seconds;
                if done > 0 {
                    self.speeds.offer(seconds, (phase, done as f64 / took_seconds));
                }
            }
            Event::Ended { phase } => {
                let totals = self.phase(phase);
                let has_checked = totals.verified.checks > 0;
                totals.verdict =
                    Some(if has_checked { Verdict::Pass } else { Verdict::CouldNotRun });
                (self.current, self.phases_ended) = (None, self.phases_ended + 1);
            }
            Event::Sensors(sensors) => self.add_sensors(seconds, sensors),
            Event::Wrong { number, mismatch } => self.add_failure(seconds, Some(number), mismatch),
            Event::Replayed { number, replay } => {
                let replayed = self.failures.iter_mut().filter(|it| it.number == Some(number));
                replayed.for_each(|failure| failure.replay = Some(replay));
            }
            Event::Broke { cause } => {
                let piece = self.current.map_or("the set-up", |_| "the work under way").into();
                let (unit, expected) = (Unit::Device, "a right answer".into());
                self.add_failure(seconds, None, Mismatch { unit, piece, expected, found: cause });
                self.ending = Some(Verdict::Fail);
            }
            Event::CouldNotRun { cause } => {
                (self.ending, self.reason) = (Some(Verdict::CouldNotRun), Some(cause))
            }
            Event::Interrupted => self.ending = Some(Verdict::Interrupted),
            Event::TooHot { celsius } => {
                self.ending = Some(Verdict::Interrupted);
                self.reason = Some(format!(
                    "it reached {celsius} °C, and --max-temperature stopped its test: cool it better, or \
                     lower its power limit"
                ));
            }
            Event::Finished => self.ending = Some(Verdict::Pass),
        }
    }

    fn add_sensors(&mut self, seconds: f64, sensors: Telemetry) {
        let reading = &sensors.reading;
        self.readings.offer(seconds, reading.clone());
        if let Some((phase, began)) = self.current {
            let totals = self.phase(phase);
            if seconds >= began + SENSOR_LAG_SECONDS {
                totals.busy_share.add(sensors.busy_percent.map(|it| f64::from(it) / 100.0));
                totals.watts.add(reading.watts);
            }
            totals.core_mhz.add(reading.core_mhz);
            totals.memory_mhz.add(reading.memory_mhz);
            totals.celsius = totals.celsius.max(reading.celsius);
            totals.power_states.extend(sensors.power_state);
            totals.throttling.extend(reading.throttling.iter().flatten().cloned());
        }
        self.first_sensors.get_or_insert_with(|| sensors.clone());
        self.sensors = sensors;
    }

    fn add_failure(&mut self, seconds: f64, number: Option<u64>, mismatch: Mismatch) {
        let phase = self.current.map(|(phase, _)| phase);
        self.failure_count += 1;
        self.failure_times.offer(seconds, ());
        if let Some(phase) = phase {
            self.phase(phase).failures += 1;
        }
        // A hang or a crash is the last failure, and is always kept.
        if self.failures.len() < MAX_FAILURES_KEPT || number.is_none() {
            let (sensors, replay) = (self.sensors.clone(), None);
            self.failures.push(CardFailure { phase, mismatch, seconds, sensors, replay, number });
        }
    }

    pub(crate) fn speed(&self, phase: Phase) -> Option<f64> {
        self.phases.get(&phase)?.speed.get().filter(|&speed| speed > 0.0)
    }

    pub(crate) fn has_speed(&self) -> bool {
        self.phases.keys().any(|&phase| self.speed(phase).is_some())
    }

    /// The LL of `phase`, if `baseline` ran none like it. Their speeds then say nothing of the clocks.
    fn unmatched_ll(&self, phase: Phase, baseline: &Self) -> Option<&String> {
        self.ll_work.get(&phase).filter(|work| !baseline.work.contains(work))
    }

    /// The card's report so far, with its speeds compared to those in `baseline`.
    pub(crate) fn report(&self, baseline: Option<&Self>) -> CardReport {
        let phases: Vec<_> =
            self.phases.keys().map(|&phase| self.phase_report(phase, baseline)).collect();
        let mut verified = VerifiedWork::default();
        phases.iter().for_each(|phase| verified += phase.verified);
        let all_passed = phases.iter().all(|phase| phase.verdict == Some(Verdict::Pass));
        let (verdict, reason) = match self.ending {
            _ if self.failure_count > 0 => (Verdict::Fail, None),
            Some(Verdict::Pass) if !all_passed => {
                (Verdict::CouldNotRun, Some("a phase verified nothing".into()))
            }
            ending => (ending.unwrap_or(Verdict::Interrupted), self.reason.clone()),
        };
        let sensors = [self.first_sensors.as_ref().unwrap_or(&self.sensors), &self.sensors];
        let not_compared = phases.iter().filter_map(|PhaseReport { name, .. }| {
            let work =
                self.unmatched_ll(*name, baseline.filter(|it| it.speed(*name).is_some())?)?;
            Some(format!(
                "{name} is not compared: the baseline ran another exponent, engine or length than \
                 this {work}. Make a new one at the default clocks"
            ))
        });
        let mut warnings = diagnosis::warnings(&phases, sensors);
        warnings.extend(not_compared);
        let is_gpu = self.card.index.is_some();
        CardReport {
            card: self.card.clone(),
            verdict,
            verified,
            failures: self.failure_count,
            first_failures: self.failures.clone(),
            reason,
            work: self.work.clone(),
            advice: if is_gpu { diagnosis::advice(&self.failures, &phases, sensors) } else { None },
            warnings,
            phases,
        }
    }

    fn phase_report(&self, phase: Phase, baseline: Option<&Self>) -> PhaseReport {
        let mut report = self.phases[&phase].clone();
        if report.failures > 0 {
            report.verdict = Some(Verdict::Fail);
        }
        // Where two workloads share the card, their speeds differ from run to run.
        let is_comparable =
            |it: &&Self| phase.workloads().len() == 1 && self.unmatched_ll(phase, it).is_none();
        let earlier_speed = baseline.filter(is_comparable).and_then(|it| it.speed(phase));
        report.of_baseline = self.speed(phase).zip(earlier_speed).map(|(now, then)| now / then);
        report
    }
}
