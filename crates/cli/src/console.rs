//! All output. Outcomes go to stdout; progress and warnings go to stderr, as a bar on a terminal
//! and as a line now and then in a log.
//!
//! A reader that has gone away, as after a closed pipe or a hang-up, never stops the work.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::time::Duration;

use indicatif::{FormattedDuration, ProgressBar, ProgressFinish, ProgressStyle};
use minim_job::{Event, Progress, Timer};
use serde::Serialize;

use crate::failure::{Failure, Result, Status};

/// A log's progress lines begin this far apart, and each gap doubles up to the longest.
const FIRST_GAP: Duration = Duration::from_secs(5);
const MAX_GAP: Duration = Duration::from_secs(5 * 60);

pub(crate) struct Console {
    json: bool,
    bar: Option<ProgressBar>,
    line_timer: Timer,
    gap: Duration,
}

impl Console {
    pub(crate) fn new(json: bool) -> Self {
        Self { json, bar: None, line_timer: Timer::start(FIRST_GAP), gap: FIRST_GAP }
    }

    pub(crate) fn show(&mut self, event: Event) {
        match event {
            Event::Progress(progress) => self.show_progress(&progress),
            Event::Notice(text) => self.say(text),
            Event::Warning(text) => self.say(format_args!("warning: {text}")),
            Event::Started { .. } | Event::Heartbeat => {}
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
        let is_due = self.line_timer.has_expired();
        if is_due {
            self.gap = MAX_GAP.min(2 * self.gap);
            self.line_timer = Timer::start(self.gap);
        }
        is_due
    }

    fn show_progress(&mut self, progress: &Progress) {
        let step = if progress.ghz_days_per_day.is_some() { "class" } else { "iteration" };
        let figures =
            format!("{}, {} left", speed(progress), FormattedDuration(progress.time_left()));
        self.advance(step, progress.done, progress.goal, figures);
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
            let percent = 100.0 * done as f64 / goal as f64;
            self.say(format_args!("{step} {done}/{goal} ({percent:.2}%), {figures}"));
        }
    }
}

/// A job's speed, and its round-off if it has one.
pub(crate) fn speed(progress: &Progress) -> String {
    let roundoff =
        progress.roundoff.map(|roundoff| format!(", round-off {roundoff:.3}")).unwrap_or_default();
    match progress.ghz_days_per_day {
        Some(speed) => format!("{speed:.1} GHz-days/day"),
        None => format!("{:.1} µs/it{roundoff}", progress.step_time.as_secs_f64() * 1e6),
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
