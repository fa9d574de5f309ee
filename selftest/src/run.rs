//! A whole run: refusing bad input, keeping the record while the workers work, and summing up.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use itertools::Itertools;
use minim_gpu::Device;
use minim_job::Stop;
use minim_store::OutputFile;
use minim_topology::Sensors;

use crate::log::{self, Entry, Log};
use crate::plan::Plan;
use crate::record::Record;
use crate::supervisor::{Limits, supervise};
use crate::{Card, CardReport, Error, Outcome, Replay, SelftestRequest, card, plot};

/// A healthy card reports more than once a second.
const DEFAULT_WATCHDOG: Duration = Duration::from_secs(20);

/// What to show the user while a run goes on.
#[derive(Clone, Debug)]
pub enum Update {
    /// `done` and `goal` count phases, over all cards and rounds.
    Progress { done: u64, goal: u64, doing: String },
    /// Something went wrong, and the run goes on.
    Warning(String),
}

/// Tests the devices of `request` until it is done or `stop` is raised. Only bad input is an error.
///
/// It starts this same program with [`WORKER_COMMAND`](crate::WORKER_COMMAND) for each device.
pub fn run(
    request: &SelftestRequest,
    stop: &Stop,
    update: &mut dyn FnMut(Update),
) -> Result<Outcome, Error> {
    check(request)?;
    let earlier = request.baseline.as_deref().map(log::read_baseline).transpose()?;
    let (gpus, why_none) =
        match card::choose(&request.devices, &mut |text| update(Update::Warning(text))) {
            Ok(gpus) => (gpus, None),
            Err(error) => (Vec::new(), Some(error.to_string())),
        };
    let plans: Vec<Plan> = gpus.iter().map(|gpu| Plan::new(request, gpu.as_ref())).try_collect()?;
    if request.max_celsius.is_some() {
        gpus.iter().try_for_each(|gpu| check_thermometer(gpu.as_ref()))?;
    }
    let cards: Vec<Card> = gpus.iter().map(|gpu| Card::of(gpu.as_ref())).collect();
    let plot_file = request.plot.as_deref().map(OutputFile::check).transpose()?;
    let log_file = request.log.as_deref().map(OutputFile::check).transpose()?;
    let begin_log = |file| Log::begin(file, cards.clone());
    let mut log = log_file.filter(|_| !cards.is_empty()).map(begin_log).transpose()?;

    let mut records: Vec<Record> =
        cards.into_iter().zip(&plans).map(|(card, plan)| Record::new(card, &plan.phases)).collect();
    let phase_count = |plan: &Plan| plan.rounds.saturating_mul(plan.phases.len() as u64);
    let goal = plans.iter().map(phase_count).fold(0, u64::saturating_add);
    let (start, timeout) = (Instant::now(), request.watchdog.unwrap_or(DEFAULT_WATCHDOG));
    let limits = Limits { timeout, max_celsius: request.max_celsius };
    supervise(gpus.into_iter().zip(plans).collect(), limits, stop, &mut |entries| {
        if let Some(Err(error)) = log.as_mut().map(|log| log.append(&entries)) {
            update(Update::Warning(format!("the log ends here, and the test goes on: {error}")));
            log = None;
        }
        entries.into_iter().for_each(|entry| add_entry(&mut records, entry, update));
        let done = records.iter().map(|record| record.phases_ended).sum();
        update(Update::Progress { done, goal, doing: doing(&records) });
    });

    let seconds = start.elapsed().as_secs_f64();
    let write_plot = |file: OutputFile| file.write(&plot::draw(&records, seconds));
    if records.iter().any(Record::has_begun)
        && let Some(Err(error)) = plot_file.map(write_plot)
    {
        update(Update::Warning(format!("the plot is not written: {error}")));
    }
    let report = |record| report(record, earlier.as_deref(), request.fault.is_some());
    let outcome = Outcome::of(records.iter().map(report).collect(), seconds);
    Ok(Outcome { reason: why_none.or(outcome.reason), ..outcome })
}

/// A card's report, compared with its record in the `earlier` run if there is one.
fn report(record: &Record, earlier: Option<&[Record]>, has_injected_fault: bool) -> CardReport {
    // Speeds are comparable only on the same device under the same API.
    let identity = |card: &Card| (card.uuid.clone(), card.opencl);
    let baseline =
        earlier.into_iter().flatten().find(|it| identity(&it.card) == identity(&record.card));
    let mut report = record.report(baseline);
    if earlier.is_some() && report.phases.iter().all(|phase| phase.of_baseline.is_none()) {
        let warning = "the baseline has no speed to compare for this device and these phases";
        report.warnings.push(warning.into());
    }
    let replays_were_right = record.failures.iter().all(|it| it.replay == Some(Replay::Right));
    if has_injected_fault && report.failures > 0 && replays_were_right {
        report.advice = Some("change nothing, since the fault was injected".into());
    }
    report
}

fn check(request: &SelftestRequest) -> Result<(), Error> {
    for (flag, time) in [("--duration", request.duration), ("--watchdog", request.watchdog)] {
        if time.is_some_and(|time| time.is_zero()) {
            return Err(Error::NoTime { flag });
        }
    }
    let resolve = |path: &PathBuf| fs::canonicalize(path).or(std::path::absolute(path)).ok();
    let paths = [&request.baseline, &request.log, &request.plot];
    let repeated = paths.into_iter().flatten().filter_map(resolve).duplicates().next();
    repeated.map_or(Ok(()), |path| Err(Error::SameFile { path }))
}

fn check_thermometer(gpu: Option<&Device>) -> Result<(), Error> {
    let device = gpu.map_or("the CPU".into(), Device::to_string);
    let celsius = gpu.and_then(|gpu| Sensors::of(gpu).read().celsius);
    celsius.map(drop).ok_or(Error::NoTemperature { device })
}

/// Adds `entry` to its card's record. A failure is shown at once, in case the machine then freezes.
fn add_entry(records: &mut [Record], entry: Entry, update: &mut dyn FnMut(Update)) {
    let record = &mut records[entry.card];
    let known_failures = record.failures.len();
    record.add(entry.seconds, entry.event);
    if let Some(failure) = record.failures.get(known_failures) {
        let (card, seconds, piece) = (&record.card, failure.seconds, &failure.mismatch.piece);
        update(Update::Warning(format!("{card} failed at {seconds:.1} s, in {piece}")));
    }
}

fn doing(records: &[Record]) -> String {
    let describe = |record: &Record| match (record.ending, record.current) {
        (Some(_), _) => "done",
        (_, Some((phase, _))) => phase.into(),
        _ => "setting up",
    };
    records.iter().map(describe).dedup().join(", ")
}
