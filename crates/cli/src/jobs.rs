//! What `ll`, `prp` and `tf` share: their flags for the folder, and working through a work file.

use std::path::{Path, PathBuf};

use clap::Args;
use minim_job::Stop;
use minim_workdir::{Outcome, Settings, Tally, Task, WorkDir};

use crate::console::Console;
use crate::failure::{Failure, Status};
use crate::{Common, ll, prp, tf};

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
}

impl JobFlags {
    pub(crate) fn settings(self, common: &Common) -> Settings {
        let mut flags = Settings::default();
        flags.device = common.device();
        flags.polite = self.polite;
        flags.user = self.user;
        flags.computer = self.computer;
        flags.results = self.results;
        flags.save_every = self.save_every;
        flags
    }
}

pub(crate) fn describe(outcome: &Outcome) -> String {
    match outcome {
        Outcome::Ll(test) => ll::describe(test),
        Outcome::Prp(test) => prp::describe(test),
        Outcome::Cert(cert) => prp::describe_cert(cert),
        Outcome::Tf(search) => tf::describe(search),
        _ => String::new(),
    }
}

/// The folder at `path`, and a flag that signals raise.
pub(crate) fn begin(
    path: &Path,
    flags: Settings,
    console: &mut Console,
) -> Result<(WorkDir, Stop), Failure> {
    let stop = catch_signals()?;
    Ok((WorkDir::open(path, flags, &mut |event| console.show(event))?, stop))
}

/// A flag that signals raise.
pub(crate) fn catch_signals() -> Result<Stop, Failure> {
    Stop::on_signals().map_err(|error| {
        Failure::new(Status::CouldNotRun, format_args!("cannot catch signals: {error}"))
    })
}

/// Journals name their work file in JSON, so its own name must be UTF-8. Its folder's need not be.
fn folder_and_name(file: &Path) -> Result<(&Path, &str), Failure> {
    let (folder, name) =
        file.parent().zip(file.file_name()).unwrap_or((Path::new(""), file.as_ref()));
    let name = name.to_str().ok_or_else(|| {
        let advice = format!("the name of {} is not UTF-8: rename the file", file.display());
        Failure::new(Status::BadInput, advice)
    })?;
    Ok((folder, name))
}

/// Runs the lines that `task` takes from `file`, in its own folder, or else from the usual work file.
pub(crate) fn work_through(
    file: Option<&Path>,
    task: Task,
    flags: Settings,
    common: &Common,
    console: &mut Console,
) -> Result<(), Failure> {
    let (folder, name) = file.map(folder_and_name).transpose()?.unzip();
    let (folder, stop) = begin(folder.unwrap_or(&common.dir), flags, console)?;
    let name = name.unwrap_or_else(|| folder.default_work_file());
    let mut queue = folder.queue(name, task, &mut |event| console.show(event))?;
    while let Some(outcome) = queue.run_next(&stop, &mut |event| console.show(event))? {
        console.print(describe(&outcome))?;
        console.print_json(&outcome)?;
    }

    let tally = queue.tally(&mut |event| console.show(event))?;
    let (Tally { finished, rejected, remaining, .. }, path) = (tally, queue.path().display());
    console.print(format_args!(
        "{path}: {finished} finished, {rejected} rejected, {remaining} remaining"
    ))?;
    console.print_json(&tally)?;
    let lines = if rejected == 1 { "line" } else { "lines" };
    let complaint =
        format!("{path} has {rejected} wrong {lines}, named above, to correct or remove");
    if rejected == 0 { Ok(()) } else { Err(Failure::new(Status::BadInput, complaint)) }
}
