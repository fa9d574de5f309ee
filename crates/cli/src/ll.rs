//! `minim ll` and `ll-test`.

use std::path::PathBuf;

use clap::Args;
use minim_workdir::kinds::ll;
use minim_workdir::{JobOptions, Work};

use crate::common::Common;
use crate::console::Console;
use crate::failure::Result;
use crate::jobs;
use crate::squaring::{self, TestFlags};

#[derive(Args)]
pub(crate) struct Arguments {
    /// A prime up to 10^9, such as 25056947, M25056947 or 25,056,947; or a work file whose Test=
    /// and DoubleCheck= lines to run [default: worktodo.txt and worktodo-N.txt]
    #[arg(value_name = "P|FILE", allow_negative_numbers = true)]
    subject: Option<PathBuf>,
    /// The starting shift, below P [default: random]
    #[arg(long, value_name = "N")]
    shift: Option<u64>,
    #[command(flatten)]
    test: TestFlags,
}

pub(crate) fn run(arguments: Arguments, common: &Common, console: &mut Console) -> Result<()> {
    let (options, flags) = arguments.test.read(common);
    let options = JobOptions { shift: arguments.shift, ..options };
    match squaring::exponent_unless_file(arguments.subject.as_deref())? {
        Some(exponent) => jobs::run_named(Work::Ll { exponent }, options, flags, common, console),
        None => jobs::run_file(arguments.subject, ll::COMMAND, options, &flags, common, console),
    }
}
