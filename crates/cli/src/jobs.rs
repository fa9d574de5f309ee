//! What the commands that run jobs share: their flags for the folder, and printing what came of the jobs.

use std::path::PathBuf;

use clap::Args;
use itertools::Itertools;
use minim_workdir::{JobOptions, Outcome, Queue, Runner, Settings, Source, Summary, Work, WorkDir};

use crate::common::{Common, catch_signals};
use crate::console::Console;
use crate::failure::{Failure, Result, Status};

#[derive(Args)]
pub(crate) struct JobFlags {
    /// Start over, setting saved work aside and importing none
    #[arg(long)]
    pub(crate) fresh: bool,
    /// Keep queued GPU work under 10 ms [default: on a card that drives a display]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    polite: Option<bool>,
    /// The file to append results to [default: results.json.txt, or results-N.txt for worktodo-N.txt]
    #[arg(long, value_name = "FILE")]
    results: Option<PathBuf>,
    /// The PrimeNet account to name in results
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// The computer to name in results
    #[arg(long, value_name = "NAME")]
    computer: Option<String>,
    /// The time between saves [default: 5m for a test, 30s for factoring]
    #[arg(long, value_name = "TIME")]
    save_every: Option<humantime::Duration>,
    /// Save and end after this long, such as 3h
    #[arg(long, value_name = "TIME")]
    run_for: Option<humantime::Duration>,
}

impl JobFlags {
    pub(crate) fn settings(self, common: &Common) -> Settings {
        let Self { polite, user, computer, results, save_every, run_for, .. } = self;
        Settings { polite, user, computer, results, save_every, run_for, ..common.settings() }
    }
}

/// Runs the job that the command line names.
pub(crate) fn run_named(
    work: Work,
    options: JobOptions,
    flags: Settings,
    common: &Common,
    console: &mut Console,
) -> Result<()> {
    let mut runner = Runner::new(options, catch_signals()?);
    let report = &mut |event| console.show(event);
    let outcome = runner.run_named(&WorkDir::open(&common.dir, flags, report)?, work, report)?;
    print_outcome(&outcome, console)
}

/// Runs the lines of `command` in `file`, or else in the work folder's usual ones.
pub(crate) fn run_file(
    file: Option<PathBuf>,
    command: &'static str,
    options: JobOptions,
    flags: &Settings,
    common: &Common,
    console: &mut Console,
) -> Result<()> {
    let runner = Runner::new(options, catch_signals()?);
    let report = &mut |event| console.show(event);
    let sources = Source::open_all(&common.dir, file.as_slice(), flags, report)?;
    let mut queue = Queue::open(&sources, command, runner, report)?;
    while let Some(outcome) = queue.run_next(&mut |event| console.show(event))? {
        print_outcome(&outcome, console)?;
    }
    let (summary, set_aside) = queue.close(&mut |event| console.show(event));
    let files = sources.iter().map(|source| source.path().display().to_string()).join(", ");
    print_summary(&format!("{files}: "), summary, console)?;
    set_aside.map_or_else(|| check_lines(summary), |error| Err(error.into()))
}

pub(crate) fn print_outcome(outcome: &Outcome, console: &mut Console) -> Result<()> {
    console.print(&outcome.summary)?;
    console.print_json(&outcome.fields)
}

pub(crate) fn print_summary(prefix: &str, summary: Summary, console: &mut Console) -> Result<()> {
    let Summary { finished, rejected, remaining, .. } = summary;
    console.print(format_args!(
        "{prefix}{finished} finished, {rejected} rejected, {remaining} remaining"
    ))?;
    console.print_json(&summary)
}

/// Fails if the work files have wrong lines.
pub(crate) fn check_lines(summary: Summary) -> Result<()> {
    let complaint = match summary.rejected {
        0 => return Ok(()),
        1 => "1 line is wrong, as named above: correct or remove it".to_owned(),
        count => format!("{count} lines are wrong, as named above: correct or remove them"),
    };
    Err(Failure::new(Status::BadInput, complaint))
}
