//! `minim verify`.

use std::path::PathBuf;

use clap::Args;
use minim_workdir::{Settings, TestTask, WorkDir};

use crate::Common;
use crate::console::Console;
use crate::failure::{Failure, Status};
use crate::squaring::{self, EngineFlags};

#[derive(Args)]
pub(crate) struct Arguments {
    /// A proof of a PRP test, from minim, PRPLL or Prime95
    file: PathBuf,
    #[command(flatten)]
    engine: EngineFlags,
}

pub(crate) fn run(
    arguments: &Arguments,
    common: &Common,
    console: &mut Console,
) -> Result<(), Failure> {
    let (mut task, mut flags) = (TestTask::default(), Settings::default());
    (task.engine, task.length, flags.device) =
        (arguments.engine.engine, arguments.engine.fft, common.device());
    let report = &mut |event| console.show(event);
    let verdict =
        WorkDir::open(&common.dir, flags, report)?.verify(&arguments.file, &task, report)?;

    let (file, number) =
        (arguments.file.display(), squaring::number(verdict.exponent, &verdict.known_factors));
    console.print_json(&verdict)?;
    match verdict.status {
        Some(status) => {
            let claim = squaring::verdict(status, verdict.exponent.get(), verdict.res64);
            console.print(format_args!("{file} proves that {number} {claim}"))
        }
        None => Err(Failure::new(
            Status::FailedCheck,
            format_args!(
                "{file} is not a valid proof: its residues do not fit a test of {number}. Copy it again, or repeat its test"
            ),
        )),
    }
}
