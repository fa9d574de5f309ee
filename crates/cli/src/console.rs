//! All output. Outcomes go to stdout; progress and warnings go to stderr, as a bar on a terminal
//! and as a line now and then in a log.
//!
//! A reader that has gone away, as after a closed pipe or a hang-up, never stops the work.

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::time::Duration;

use indicatif::{FormattedDuration, ProgressBar, ProgressFinish, ProgressStyle};
use minim_job::{Discovery, Event, JobResult, Progress};
use serde::Serialize;

use crate::event_text::{figures, interim_line, prime_line, progress_line, step_name};
use crate::failure::{Failure, Result, Status};
use crate::line_timer::LineTimer;

/// The time before the first line of progress, where there is no bar.
const FIRST_GAP: Duration = Duration::from_secs(5);

pub(crate) struct Console {
    json: bool,
    bar: Option<ProgressBar>,
    line_timer: LineTimer,
}

impl Console {
    pub(crate) fn new(json: bool) -> Self {
        Self { json, bar: None, line_timer: LineTimer::start(FIRST_GAP) }
    }

    pub(crate) fn show(&mut self, event: Event) {
        match event {
            Event::Progress(progress) => self.show_progress(&progress),
            Event::Notice(text) => self.say(text),
            Event::Warning(text) => self.say(format_args!("warning: {text}")),
            Event::Interim { iteration, res64 } => self.say(interim_line(iteration, &res64)),
            Event::Result(JobResult { summary, discovery: Some(Discovery::Prime), .. }) => {
                self.announce(&prime_line(&summary));
            }
            Event::Once { event, .. } => self.show(*event),
            // The rest is for the log and for `--events`.
            _ => {}
        }
    }

    /// Shows the progress of a list of measurements, and what is being measured now.
    pub(crate) fn show_step(&mut self, done: u64, goal: u64, subject: impl Display) {
        self.advance("measurement", done, goal, subject.to_string());
    }

    /// Prints a line of the outcome for people. Under `--json` it counts as progress.
    pub(crate) fn print(&mut self, line: impl Display) -> Result<()> {
        self.bar = None;
        if self.json {
            self.say(line);
            return Ok(());
        }
        to_stdout(line)
    }

    pub(crate) fn print_all(&mut self, lines: Vec<String>) -> Result<()> {
        lines.into_iter().try_for_each(|line| self.print(line))
    }

    /// Prints the outcome for programs, under `--json`.
    pub(crate) fn print_json(&self, outcome: &impl Serialize) -> Result<()> {
        if !self.json {
            return Ok(());
        }
        to_stdout(serde_json::to_string(outcome).expect("an outcome is plain data"))
    }

    pub(crate) fn fail(&mut self, message: &str) {
        self.bar = None;
        self.say(format_args!("error: {message}"));
    }

    fn say(&self, line: impl Display) {
        let write = || drop(writeln!(io::stderr(), "{line}"));
        self.bar.as_ref().map_or_else(write, |bar| bar.suspend(write));
    }

    /// Whether a log is due its next line of progress.
    pub(crate) fn is_line_due(&mut self) -> bool {
        self.line_timer.tick()
    }

    fn show_progress(&mut self, progress: &Progress) {
        self.advance(step_name(progress), progress.done, progress.goal, figures(progress));
    }

    /// Says `line` so that it stands out from all around it, and rings a terminal's bell.
    pub(crate) fn announce(&self, line: &str) {
        let (rule, bell) = ("*".repeat(72), if io::stderr().is_terminal() { "\x07" } else { "" });
        self.say(format_args!("\n{rule}\n*** {line}\n{rule}\n{bell}"));
    }

    fn advance(&mut self, step: &str, done: u64, goal: u64, figures: String) {
        let bar = self.bar.get_or_insert_with(|| {
            // However long the start took, the first step's speed is not worth a line.
            self.line_timer.restart();
            let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} {msg}")
                .expect("the template is valid");
            ProgressBar::new(goal).with_style(style).with_finish(ProgressFinish::AndClear)
        });
        if !bar.is_hidden() {
            bar.set_length(goal);
            bar.set_position(done);
            bar.set_message(figures);
        } else if self.is_line_due() {
            self.say(progress_line(step, done, goal, &figures));
        }
    }
}

/// A time in seconds, shown as days, hours, minutes and seconds.
pub(crate) fn span(seconds: f64) -> String {
    FormattedDuration(Duration::from_secs(seconds.round() as u64)).to_string()
}

/// The lines of `heading` and `rows`, with each column as wide as its widest cell.
pub(crate) fn table<const N: usize>(
    heading: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Vec<String> {
    let rows: Vec<_> = [heading.map(String::from)].into_iter().chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  "));
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

fn to_stdout(line: impl Display) -> Result<()> {
    match writeln!(io::stdout(), "{line}") {
        // Only a file that lost the outcome, as on a full disk, is worth an error.
        Err(error) if matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) => {
            let message = format!("cannot write to stdout: {error}; free some disk space");
            Err(Failure::new(Status::CouldNotRun, message))
        }
        _ => Ok(()),
    }
}
