//! `minim tf`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::Args;
use minim_factoring::{KRange, MAX_BITS, SieveChoice, StopAfterFactor, TesterChoice};
use minim_job::Fault;
use minim_mersenne::{Exponent, ExponentError};
use minim_workdir::kinds::tf;
use minim_workdir::{JobOptions, Settings, Work};

use crate::common::Common;
use crate::console::Console;
use crate::failure::{Failure, Result, Status};
use crate::jobs::{self, JobFlags};

#[derive(Args)]
pub(crate) struct Arguments {
    /// A prime up to 10^10, or a work file whose Factor= lines to run [default: worktodo.txt and worktodo-N.txt]
    #[arg(value_name = "P|FILE", allow_negative_numbers = true)]
    subject: Option<PathBuf>,
    /// Try the candidates above 2^LO
    #[arg(value_name = "LO", value_parser = parse_bits, allow_negative_numbers = true, requires = "bithi")]
    bitlo: Option<u32>,
    /// ... and below 2^HI, which is at most 2^96
    #[arg(value_name = "HI", value_parser = parse_bits, allow_negative_numbers = true)]
    bithi: Option<u32>,
    #[command(flatten)]
    search: SearchFlags,
    #[command(flatten)]
    job: JobFlags,
    /// Try only the candidates 2kP + 1 with A <= k < B, leaving the work folder alone
    #[arg(long, value_name = "A..B")]
    k_range: Option<KRange>,
    /// Rehearse the checks with flip@N, which spoils the Nth class, leaving the work folder alone
    #[arg(long, value_name = "KIND@N")]
    inject_fault: Option<Fault>,
}

#[derive(Args)]
pub(crate) struct SearchFlags {
    /// Where to sieve: cpu, gpu or auto [default: auto, the faster]
    #[arg(long, value_name = "WHERE")]
    sieve: Option<SieveChoice>,
    /// How a GPU tests candidates: fp64, integer or auto [default: auto, the faster]
    #[arg(long, value_name = "NAME")]
    tester: Option<TesterChoice>,
    /// How many CPU threads to use [default: all]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// never, stage or class [default: never for P LO HI, stage for a work file]
    #[arg(long, value_name = "WHEN")]
    stop_after_factor: Option<StopAfterFactor>,
    /// Give each slow bit level of a work line its own result [default: true]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    stages: Option<bool>,
}

impl SearchFlags {
    /// `flags`, with these added.
    pub(crate) fn over(self, flags: Settings) -> Settings {
        let Self { sieve, tester, threads, stop_after_factor, stages } = self;
        Settings { sieve, tester, threads, stop_after_factor, stages, ..flags }
    }
}

fn parse_bits(text: &str) -> Result<u32, String> {
    text.parse().map_err(|_| format!("a bit level is a whole number from 0 to {MAX_BITS}"))
}

pub(crate) fn run(arguments: Arguments, common: &Common, console: &mut Console) -> Result<()> {
    let Arguments { k_range, inject_fault: fault, .. } = arguments;
    let options =
        JobOptions { fresh: arguments.job.fresh, fault, k_range, ..JobOptions::default() };
    let flags = arguments.search.over(arguments.job.settings(common));

    let subject = arguments.subject.as_deref();
    let text = subject.map(Path::to_string_lossy).unwrap_or_default();
    let exponent = Exponent::parse(&text, Exponent::LIMIT);
    let Some((bitlo, bithi)) = arguments.bitlo.zip(arguments.bithi) else {
        let is_number = !matches!(exponent, Err(ExponentError::NotANumber { .. }));
        if is_number && !subject.is_none_or(Path::is_file) {
            let advice = format!("an exponent needs its bit levels, as in: minim tf {text} 60 64");
            return Err(Failure::new(Status::BadInput, advice));
        }
        return jobs::run_file(arguments.subject, tf::COMMAND, options, &flags, common, console);
    };

    let exponent = exponent.map_err(|error| Failure::new(Status::BadInput, error))?;
    jobs::run_named(Work::Tf { exponent, bitlo, bithi }, options, flags, common, console)
}
