//! `minim selftest`.

use std::fmt::Display;
use std::path::PathBuf;

use clap::Args;
use indicatif::{DecimalBytes, HumanCount};
use itertools::Itertools;
use minim_job::{Event, Fault};
use minim_selftest::{
    CardFailure, CardReport, Mean, Mismatch, Outcome, Phase, PhaseReport, SelftestRequest, Update,
    Verdict, VerifiedWork,
};
use minim_squaring::EngineKind;
use minim_topology::Telemetry;

use crate::common::{Common, catch_signals};
use crate::console::Console;
use crate::failure::{Failure, Result, Status};

/// The failures of a card that are printed in full. `--json` and the log have more.
const MAX_FAILURES_SHOWN: usize = 10;

const HEADING: &str = "phase        verdict       checks          speed baseline  busy watts  °C \
    core MHz memory MHz  state";

#[derive(Args)]
pub(crate) struct Arguments {
    /// Repeat the phases for this long, such as 30m [default: once, in about a minute]
    #[arg(long, value_name = "TIME")]
    duration: Option<humantime::Duration>,
    /// Run only these: ll-l2, tf-fp64, tf-integer, tf-cpu-sieve, memory, ll-memory, transfers, together, bursts
    #[arg(long = "phase", value_name = "NAME", value_delimiter = ',')]
    phases: Vec<Phase>,
    /// Run LL on fused, hybrid, cufft, vkfft or cpu [default: the engine that a test would run]
    #[arg(long, value_name = "NAME")]
    engine: Option<EngineKind>,
    /// Count wrong answers, rather than stop at a card's first
    #[arg(long)]
    keep_going: bool,
    /// Keep a record that survives a freeze
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    /// Draw clocks, power, temperature and speed over time
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// Compare speeds with those in an earlier run's log
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Fail a card that makes no progress for this long [default: 20s]
    #[arg(long, value_name = "TIME")]
    watchdog: Option<humantime::Duration>,
    /// Stop a card's test when it reaches this many °C
    #[arg(long, value_name = "CELSIUS", value_parser = clap::value_parser!(u32).range(1..=120))]
    max_temperature: Option<u32>,
    /// Keep queued GPU work under 10 ms [default: on a card that drives a display]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    polite: Option<bool>,
    /// Corrupt each phase once, to watch it fail: flip@N, zero@N, nan@N or unseen@N
    #[arg(long, value_name = "KIND@N")]
    inject_fault: Option<Fault>,
}

pub(crate) fn run(arguments: Arguments, common: &Common, console: &mut Console) -> Result<()> {
    let request = SelftestRequest {
        devices: common.device_list(),
        phases: arguments.phases,
        engine: arguments.engine,
        duration: arguments.duration.map(Into::into),
        keep_going: arguments.keep_going,
        polite: arguments.polite,
        fault: arguments.inject_fault,
        watchdog: arguments.watchdog.map(Into::into),
        max_celsius: arguments.max_temperature,
        log: arguments.log,
        plot: arguments.plot,
        baseline: arguments.baseline,
    };
    let mut show = |update| match update {
        Update::Progress { done, goal, doing } => console.show_step(done, goal, doing),
        Update::Warning(text) => console.show(Event::Warning(text)),
    };
    let outcome = minim_selftest::run(&request, &catch_signals()?, &mut show)?;
    for report in &outcome.cards {
        console.print_all(describe(report))?;
        for warning in &report.warnings {
            console.show(Event::Warning(format!("{}: {warning}", report.card)));
        }
    }
    console.print(conclusion(&outcome))?;
    console.print_json(&outcome)?;
    let (status, message) = match outcome.verdict {
        Verdict::Pass => return Ok(()),
        Verdict::Fail => (Status::FailedCheck, "the self-test failed: follow the advice above"),
        Verdict::Interrupted => {
            let cut_short = "the self-test was cut short: run it again for a verdict";
            (Status::CouldNotRun, outcome.reason.as_deref().unwrap_or(cut_short))
        }
        Verdict::CouldNotRun => {
            (Status::CouldNotRun, outcome.reason.as_deref().unwrap_or_default())
        }
    };
    Err(Failure::new(status, message))
}

/// Tests one card, for the `minim selftest` that started this process.
pub(crate) fn serve() -> Result<()> {
    minim_selftest::serve().map_err(|error| Failure::new(Status::CouldNotRun, error))
}

fn conclusion(Outcome { verdict, checks, failures, seconds, not_covered, .. }: &Outcome) -> String {
    let checks = HumanCount(*checks);
    let line = format!("{verdict}: {checks} checks right and {failures} failed, in {seconds:.0} s");
    if *verdict == Verdict::Pass {
        format!("Not covered: {}.\n{line}", not_covered.join("; "))
    } else {
        line
    }
}

fn describe(report: &CardReport) -> Vec<String> {
    let mut lines = vec![format!("{}: {}", report.card, report.verdict)];
    lines.extend(report.work.iter().chain(&report.reason).map(|text| format!("  {text}")));
    lines.push(HEADING.into());
    lines.extend(report.phases.iter().map(describe_phase));
    let VerifiedWork { iterations, candidates, memory_bytes, copied_bytes, .. } = report.verified;
    lines.push(format!(
        "Verified: {} LL iterations, {} candidates, {} of memory read back, {} copied.",
        HumanCount(iterations),
        HumanCount(candidates),
        DecimalBytes(memory_bytes),
        DecimalBytes(copied_bytes),
    ));
    lines.extend(report.first_failures.iter().take(MAX_FAILURES_SHOWN).map(describe_failure));
    lines.extend(report.advice.iter().map(|advice| format!("Advice: {advice}.")));
    lines.push(String::new());
    lines
}

fn describe_phase(phase: &PhaseReport) -> String {
    let percent = |share: Option<f64>| shown(share.map(|share| format!("{:.0}%", 100.0 * share)));
    let whole = |mean: Mean| shown(mean.get().map(f64::round));
    let speed = phase.speed.get().map(|speed| match phase.speed_unit {
        "iterations" => format!("{:.1} µs/it", 1e6 / speed),
        "bytes" => format!("{:.1} GB/s", speed / 1e9),
        _ => format!("{:.1} M/s", speed / 1e6),
    });
    let states = phase.power_states.iter().map(|state| format!("P{state}"));
    let throttling = phase.throttling.iter().map(|cause| format!("held by {cause}"));
    let row = format!(
        "{:<12} {:<11} {:>8} {:>14} {:>8} {:>5} {:>5} {:>3} {:>8} {:>10}  {}",
        phase.name,
        phase.verdict.map_or("not run".into(), |verdict| verdict.to_string()),
        phase.verified.checks,
        shown(speed),
        percent(phase.of_baseline),
        percent(phase.busy_share.get()),
        whole(phase.watts),
        shown(phase.celsius),
        whole(phase.core_mhz),
        whole(phase.memory_mhz),
        states.chain(throttling).join(", "),
    );
    row.trim_end().into()
}

fn describe_failure(failure: &CardFailure) -> String {
    let phase = failure.phase.map_or("the set-up", Phase::into);
    let Mismatch { unit, piece, expected, found } = &failure.mismatch;
    let lines = [
        format!("Failure at {:.1} s, in {phase}, on {unit}:", failure.seconds),
        format!("piece:    {piece}"),
        format!("expected: {expected}"),
        format!("found:    {found}"),
        format!("sensors:  {}", describe_sensors(&failure.sensors)),
        format!("replay:   {}", failure.replay_meaning().unwrap_or("none")),
    ];
    lines.join("\n  ")
}

fn describe_sensors(sensors: &Telemetry) -> String {
    if *sensors == Telemetry::default() {
        return "not known".into();
    }
    let reading = &sensors.reading;
    let causes =
        |causes: &Vec<String>| if causes.is_empty() { "none".into() } else { causes.join("+") };
    format!(
        "core {} MHz, memory {} MHz, {} °C, {} W, state P{}, throttling {}, ECC {} corrected and {} not",
        shown(reading.core_mhz),
        shown(reading.memory_mhz),
        shown(reading.celsius),
        shown(reading.watts.map(f64::round)),
        shown(sensors.power_state),
        shown(reading.throttling.as_ref().map(causes)),
        shown(sensors.ecc_corrected),
        shown(sensors.ecc_uncorrected),
    )
}

fn shown(value: Option<impl Display>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}
