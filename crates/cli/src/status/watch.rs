//! `minim status --watch`: redrawn in place on a terminal, and printed again and again elsewhere.

use std::io::{self, Write};
use std::thread;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use itertools::Itertools;
use minim_job::Event;
use minim_topology::Sensors;
use serde::Serialize;

use super::overview::Overview;
use crate::common::catch_signals;
use crate::console::Console;
use crate::failure::Result;

const INTERVAL: Duration = Duration::from_secs(1);
/// Long work files are read so seldom that it takes at most one part in this many of a core.
const REST_RATIO: u32 = 10;
const STOP_POLL: Duration = Duration::from_millis(50);

/// Serialised, this is each line of `--watch --json`.
#[derive(Serialize)]
struct Frame {
    cards: Vec<Card>,
    #[serde(flatten)]
    overview: Overview,
}

#[derive(Serialize)]
struct Card {
    device: String,
    celsius: Option<u32>,
    watts: Option<f64>,
}

/// Shows `first`, and then whatever `look` finds, until a stop is requested or the reader has gone.
pub(super) fn run(
    first: Overview,
    look: impl Fn() -> Result<Overview>,
    json: bool,
    console: &mut Console,
) -> Result<()> {
    let (stop, survey) = (catch_signals()?, minim_gpu::survey().ok());
    let gpus = survey.iter().flat_map(|survey| survey.gpus());
    let sensors = gpus.map(|gpu| (gpu.to_string(), Sensors::of(gpu))).collect_vec();
    let screen = Screen::new(json);

    let (mut found, mut rest): (Result<Overview>, _) = (Ok(first), INTERVAL);
    loop {
        let mut printed = Ok(());
        match found {
            Ok(overview) => printed = screen.show(&Frame { cards: read(&sensors), overview }),
            // A file that cannot be read now may be there at the next look.
            Err(failure) if screen.bar.is_hidden() => console.show(Event::Warning(failure.message)),
            Err(failure) => screen.bar.set_message(failure.message),
        }
        let shown = Instant::now();
        while shown.elapsed() < rest {
            if printed.is_err() || stop.is_requested() {
                screen.bar.abandon();
                return Ok(());
            }
            thread::sleep(STOP_POLL);
        }
        let start = Instant::now();
        found = look();
        rest = INTERVAL.max(REST_RATIO * start.elapsed());
    }
}

/// Stdout. On a terminal, a frame is the message of a bar that has nothing else.
struct Screen {
    bar: ProgressBar,
    json: bool,
}

impl Screen {
    fn new(json: bool) -> Self {
        let target = if json { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stdout() };
        let style = ProgressStyle::with_template("{msg}").expect("the template is valid");
        Self { bar: ProgressBar::with_draw_target(None, target).with_style(style), json }
    }

    fn show(&self, frame: &Frame) -> io::Result<()> {
        if self.json {
            let line = serde_json::to_string(frame).expect("a frame is plain data");
            writeln!(io::stdout(), "{line}")
        } else if self.bar.is_hidden() {
            writeln!(io::stdout(), "{}\n", frame.text())
        } else {
            self.bar.set_message(frame.text());
            Ok(())
        }
    }
}

fn read(sensors: &[(String, Sensors)]) -> Vec<Card> {
    let card = |(device, sensors): &(String, Sensors)| {
        let reading = sensors.read();
        Card { device: device.clone(), celsius: reading.celsius, watts: reading.watts }
    };
    sensors.iter().map(card).collect()
}

impl Frame {
    /// The cards come first, since a terminal cuts off the end of a long list of jobs.
    fn text(&self) -> String {
        let cards = self.cards.iter().map(|Card { device, celsius, watts }| {
            let celsius = celsius.map_or("temperature unknown".into(), |it| format!("{it} °C"));
            let watts = watts.map_or("power unknown".into(), |it| format!("{it:.0} W"));
            format!("{device}: {celsius}, {watts}")
        });
        let gap = (!self.cards.is_empty()).then(String::new);
        cards.chain(gap).chain(self.overview.lines()).join("\n")
    }
}
