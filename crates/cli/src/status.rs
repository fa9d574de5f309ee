//! `minim status`.

use std::path::PathBuf;

use clap::Args;
use minim_workdir::{JobStatus, Settings, Source};

use crate::common::Common;
use crate::console::{Console, span, table};
use crate::failure::Result;

#[derive(Args)]
pub(crate) struct Arguments {
    /// The work file [default: worktodo.txt and worktodo-N.txt]
    file: Option<PathBuf>,
}

pub(crate) fn run(arguments: Arguments, common: &Common, console: &mut Console) -> Result<()> {
    let files = arguments.file.as_slice();
    let sources = Source::open_all(&common.dir, files, &Settings::default(), &mut drop)?;
    let status = minim_workdir::status(&sources)?;
    let mut lines = table(["Job", "Done", "Speed", "Left"], status.jobs.iter().map(row));
    lines.extend(
        status
            .skipped
            .iter()
            .map(|each| format!("line {} of {} is skipped: {}", each.line, each.file, each.reason)),
    );
    console.print_all(lines)?;
    console.print_json(&status)
}

fn row(job: &JobStatus) -> [String; 4] {
    let speed = match (job.us_per_iteration, job.ghz_days_per_day) {
        (Some(microseconds), _) => format!("{microseconds:.1} µs/it"),
        (_, Some(speed)) => format!("{speed:.1} GHz-days/day"),
        _ => "not running".into(),
    };
    let left = job.seconds_left.map(span).unwrap_or_default();
    [job.title.clone(), format!("{:.2}%", 100.0 * job.progress), speed, left]
}
