//! `minim ll` and `ll-test`.

use std::path::Path;

use clap::Args;
use minim_mersenne::ExponentError;
use minim_primality::{Fault, Outcome};
use minim_squaring::{EngineKind, Length};
use minim_workdir::{LlTask, Task};

use crate::console::Console;
use crate::failure::{Failure, Status};
use crate::jobs::{self, JobFlags};
use crate::{Common, parse_exponent};

#[derive(Args)]
pub(crate) struct Arguments {
    /// A prime up to 10^9, such as 25056947, M25056947 or 25,056,947; or a work file whose Test=
    /// and DoubleCheck= lines to run [default: worktodo.txt]
    #[arg(value_name = "P|FILE", allow_negative_numbers = true)]
    subject: Option<String>,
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
    #[command(flatten)]
    job: JobFlags,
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
    let mut task = LlTask::default();
    task.engine = arguments.engine;
    task.length = arguments.fft;
    task.fresh = arguments.job.fresh;
    task.options.shift = arguments.shift;
    task.options.iterations = arguments.iterations;
    task.options.fault = arguments.inject_fault;
    let mut flags = arguments.job.settings(common);
    flags.check_every = arguments.check_every;

    let subject = arguments.subject.as_deref();
    let exponent = match subject.map(parse_exponent) {
        Some(Ok(exponent)) => exponent,
        Some(Err(error)) if !subject.is_some_and(|file| Path::new(file).is_file()) => {
            let nor_a_file = match error {
                ExponentError::NotANumber { .. } => {
                    ". Nor is it a work file: worktodo.example shows how to write one"
                }
                _ => "",
            };
            return Err(Failure::new(Status::BadInput, format_args!("{error}{nor_a_file}")));
        }
        _ => return jobs::work_through(subject, Task::Ll(task), flags, common, console),
    };
    let (folder, stop) = jobs::begin(&common.dir, flags, console)?;
    let outcome = folder.run_ll(exponent, &task, &stop, &mut |event| console.show(event))?;
    console.print(describe(&outcome))?;
    console.print_json(&outcome)
}

pub(crate) fn describe(outcome: &Outcome) -> String {
    let Outcome { exponent, iteration, res64, errors, us_per_iteration, .. } = outcome;
    let verdict = match outcome.status {
        minim_primality::Status::Prime => "is prime!".to_owned(),
        minim_primality::Status::Composite => format!("is composite: res64 {res64}"),
        _ => format!("stopped at iteration {iteration}: res64 {res64}"),
    };
    let errors = if *errors == 1 { "1 error".to_owned() } else { format!("{errors} errors") };
    format!("M{exponent} {verdict} ({us_per_iteration:.1} µs per iteration, {errors} caught)")
}
