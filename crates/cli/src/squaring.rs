//! What `ll`, `prp` and `verify` share: their flags for the engine.

use std::path::Path;

use clap::Args;
use minim_job::Fault;
use minim_mersenne::{Exponent, ExponentError};
use minim_squaring::{EngineKind, Length};
use minim_workdir::{JobOptions, Settings};

use crate::common::{Common, parse_exponent};
use crate::failure::{Failure, Result, Status};
use crate::jobs::JobFlags;

#[derive(Args)]
pub(crate) struct EngineFlags {
    /// fused, hybrid (which needs no FP64), cufft, vkfft or cpu [default: the fastest on the device]
    #[arg(long, value_name = "NAME")]
    engine: Option<EngineKind>,
    /// The FFT length, such as 4M or 1536K [default: the shortest safe one]
    #[arg(long, value_name = "LEN")]
    fft: Option<Length>,
}

impl EngineFlags {
    pub(crate) fn options(&self) -> JobOptions {
        JobOptions { engine: self.engine, length: self.fft, ..JobOptions::default() }
    }
}

#[derive(Args)]
pub(crate) struct IntervalFlags {
    /// The time between Jacobi checks, or the most between Gerbicz checks [default: 1h]
    #[arg(long, value_name = "TIME")]
    check_every: Option<humantime::Duration>,
    /// Log the residue at each multiple of N iterations, or 0 for none [default: 1000000]
    #[arg(long, value_name = "N")]
    log_every: Option<u64>,
}

impl IntervalFlags {
    /// `flags`, with these.
    pub(crate) fn over(self, flags: Settings) -> Settings {
        Settings { check_every: self.check_every, log_every: self.log_every, ..flags }
    }
}

#[derive(Args)]
pub(crate) struct TestFlags {
    /// Stop at iteration N, save, and report its residue
    #[arg(long, value_name = "N")]
    iterations: Option<u64>,
    #[command(flatten)]
    engine: EngineFlags,
    #[command(flatten)]
    job: JobFlags,
    #[command(flatten)]
    intervals: IntervalFlags,
    /// Rehearse the checks with flip@N, zero@N, nan@N or unseen@N, leaving the work folder alone
    #[arg(long, value_name = "KIND@N")]
    inject_fault: Option<Fault>,
}

impl TestFlags {
    pub(crate) fn read(self, common: &Common) -> (JobOptions, Settings) {
        let Self { iterations, inject_fault: fault, .. } = self;
        let options =
            JobOptions { fresh: self.job.fresh, iterations, fault, ..self.engine.options() };
        (options, self.intervals.over(self.job.settings(common)))
    }
}

/// The exponent that `subject` is, or `None` if it stands for a work file.
pub(crate) fn exponent_unless_file(subject: Option<&Path>) -> Result<Option<Exponent>> {
    match subject.map(|subject| parse_exponent(&subject.to_string_lossy())).transpose() {
        Err(_) if subject.is_some_and(Path::is_file) => Ok(None),
        Err(error) => {
            let nor_a_file = match error {
                ExponentError::NotANumber { .. } => {
                    ". Nor is it a work file, with lines such as Test=9973, as in worktodo.example"
                }
                _ => "",
            };
            Err(Failure::new(Status::BadInput, format_args!("{error}{nor_a_file}")))
        }
        Ok(exponent) => Ok(exponent),
    }
}
