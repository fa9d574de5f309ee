//! `minim ll` and `ll-test`.

use std::path::PathBuf;

use clap::Args;
use minim_job::Stop;
use minim_mersenne::Exponent;
use minim_primality::{Fault, Outcome};
use minim_squaring::{EngineKind, Length};
use minim_workdir::{LlTask, Settings, WorkDir};

use crate::console::Console;
use crate::failure::{Failure, Status};
use crate::{Common, parse_exponent};

#[derive(Args)]
pub(crate) struct Arguments {
    /// A prime up to 10^9, such as 25056947, M25056947 or 25,056,947
    #[arg(value_name = "P", value_parser = parse_exponent, allow_negative_numbers = true)]
    exponent: Exponent,
    /// Stop at iteration N, save, and report its residue
    #[arg(long, value_name = "N")]
    iterations: Option<u64>,
    /// fused, cufft or cpu [default: the fastest]
    #[arg(long, value_name = "NAME")]
    engine: Option<EngineKind>,
    /// The FFT length, such as 4M or 1536K [default: the shortest safe one]
    #[arg(long, value_name = "LEN")]
    fft: Option<Length>,
    /// The starting shift, below P [default: random]
    #[arg(long, value_name = "N")]
    shift: Option<u64>,
    /// Start over, setting saved work aside
    #[arg(long)]
    fresh: bool,
    /// Keep queued GPU work under 10 ms [default: on a card that drives a display]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    polite: Option<bool>,
    /// The file to append the result to [default: results.json.txt in the work folder]
    #[arg(long, value_name = "FILE")]
    results: Option<PathBuf>,
    /// The PrimeNet account to name in the result
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// The computer to name in the result
    #[arg(long, value_name = "NAME")]
    computer: Option<String>,
    /// The time between saves [default: 5m]
    #[arg(long, value_name = "TIME")]
    save_every: Option<humantime::Duration>,
    /// The least time between Jacobi checks [default: 1h]
    #[arg(long, value_name = "TIME")]
    check_every: Option<humantime::Duration>,
    /// Rehearse the checks with flip@N, zero@N or nan@N, leaving the work folder alone
    #[arg(long, value_name = "KIND@N")]
    inject_fault: Option<Fault>,
}

pub(crate) fn run(
    arguments: Arguments,
    common: &Common,
    console: &mut Console,
) -> Result<(), Failure> {
    let stop = Stop::on_signals().map_err(|error| {
        Failure::new(Status::CouldNotRun, format_args!("cannot catch signals: {error}"))
    })?;
    let mut flags = Settings::default();
    flags.device = common.device.clone();
    flags.polite = arguments.polite;
    flags.user = arguments.user;
    flags.computer = arguments.computer;
    flags.results = arguments.results;
    flags.save_every = arguments.save_every;
    flags.check_every = arguments.check_every;

    let mut task = LlTask::new(arguments.exponent);
    task.engine = arguments.engine;
    task.length = arguments.fft;
    task.fresh = arguments.fresh;
    task.options.shift = arguments.shift;
    task.options.iterations = arguments.iterations;
    task.options.fault = arguments.inject_fault;

    let outcome = WorkDir::open(&common.dir, flags)?
        .run_ll(&task, &stop, &mut |event| console.show(event))?;
    console.print(describe(&outcome))?;
    console.print_json(&outcome)
}

fn describe(outcome: &Outcome) -> String {
    let Outcome { exponent, iteration, res64, errors, us_per_iteration, .. } = outcome;
    let verdict = match outcome.status {
        minim_primality::Status::Prime => "is prime!".to_owned(),
        minim_primality::Status::Composite => format!("is composite: res64 {res64}"),
        _ => format!("stopped at iteration {iteration}: res64 {res64}"),
    };
    let errors = if *errors == 1 { "1 error".to_owned() } else { format!("{errors} errors") };
    format!("M{exponent} {verdict} ({us_per_iteration:.1} µs per iteration, {errors} caught)")
}
