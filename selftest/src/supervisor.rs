//! Watching the workers: hearing their events, reading the sensors, and noticing silence.
//!
//! Nothing here waits on a card. Even the sensors, which a hung card can block, have their own threads.

use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::{Duration, Instant};

use minim_gpu::Device;
use minim_job::{Stop, Worker, this_program};
use minim_topology::Sensors;

use crate::WORKER_COMMAND;
use crate::event::Event;
use crate::log::Entry;
use crate::plan::Plan;
use crate::stopwatch::Stopwatch;

const TICK: Duration = Duration::from_millis(50);
const READ_SENSORS_EVERY: Duration = Duration::from_millis(250);

/// A step of the set-up may compile several kernels, so it is allowed this many times the silence.
const SET_UP_ALLOWANCE: u32 = 15;

/// A card's number, and its next event, or none when its worker has ended.
type News = (usize, Option<Event>);

/// A card whose test is under way.
struct Watched {
    worker: Worker<Plan>,
    last_heard: Duration,
    has_begun: bool,
}

impl Watched {
    fn start(
        card: usize,
        gpu: Option<Device>,
        plan: Plan,
        news: &Sender<News>,
    ) -> std::io::Result<Self> {
        let (mut command, replies, readings) = (this_program(), news.clone(), news.clone());
        command.arg(WORKER_COMMAND).envs(minim_gpu::environment());
        let worker = Worker::start(command, move |event| drop(replies.send((card, event))))?;
        worker.order(plan);
        if let Some(gpu) = gpu {
            thread::spawn(move || {
                let sensors = Sensors::of(&gpu);
                while readings.send((card, Some(Event::Sensors(sensors.condition())))).is_ok() {
                    thread::sleep(READ_SENSORS_EVERY);
                }
            });
        }
        Ok(Self { worker, last_heard: Duration::ZERO, has_begun: false })
    }

    /// What a piece of news means at `now`.
    fn hear(&mut self, event: Option<Event>, now: Duration, stop: &Stop) -> Event {
        let Some(event) = event else {
            let how = self
                .worker
                .kill()
                .map_or("is stuck".into(), |status| format!("ended with {status}"));
            // A signal to the whole group kills a worker that is only just starting.
            return match stop.is_requested() {
                true => Event::Interrupted,
                false => Event::Broke { cause: format!("a crash: the card's process {how}") },
            };
        };
        self.has_begun |= matches!(event, Event::Began { .. });
        if !matches!(event, Event::Sensors(_)) {
            self.last_heard = now;
        }
        event
    }

    fn check_for_hang(&self, now: Duration, patience: Duration) -> Option<Event> {
        let patience = patience.saturating_mul(if self.has_begun { 1 } else { SET_UP_ALLOWANCE });
        let cause = || format!("a hang: the watchdog saw no progress for {patience:?}");
        (now - self.last_heard > patience).then(|| Event::Broke { cause: cause() })
    }
}

/// Runs a worker for each of `tests` until all have ended, and passes on what happens, a few
/// entries at a time. The last of each card's says how its test ended.
pub(crate) fn supervise(
    tests: Vec<(Option<Device>, Plan)>,
    patience: Duration,
    stop: &Stop,
    pass_on: &mut dyn FnMut(Vec<Entry>),
) {
    let (start, mut stopwatch, (sender, news)) =
        (Instant::now(), Stopwatch::start(), mpsc::channel());
    let entry =
        |card, event| Entry { seconds: start.elapsed().as_millis() as f64 / 1e3, card, event };
    let mut cards = Vec::new();
    for (card, (gpu, plan)) in tests.into_iter().enumerate() {
        let watched = Watched::start(card, gpu, plan, &sender);
        let event = match &watched {
            Ok(watched) => Event::Started { process: watched.worker.id() },
            Err(error) => Event::CouldNotRun { cause: format!("cannot start a process: {error}") },
        };
        pass_on(vec![entry(card, event)]);
        cards.push(watched.ok());
    }

    while cards.iter().any(Option::is_some) {
        let heard: Vec<News> = news.recv_timeout(TICK).into_iter().chain(news.try_iter()).collect();
        let (now, mut entries, mut ended) = (stopwatch.look(), Vec::new(), Vec::new());
        let mut note =
            |card: usize,
             watched: &mut Option<Watched>,
             judge: &mut dyn FnMut(&mut Watched) -> Option<Event>| {
                let Some(event) = watched.as_mut().and_then(judge) else { return };
                if event.is_last() {
                    ended.push(watched.take());
                }
                entries.push(entry(card, event));
            };
        for (card, mut event) in heard {
            note(card, &mut cards[card], &mut |it| Some(it.hear(event.take(), now, stop)));
        }
        for (card, watched) in cards.iter_mut().enumerate() {
            let interruption = || stop.is_requested().then_some(Event::Interrupted);
            note(card, watched, &mut |it| it.check_for_hang(now, patience).or_else(interruption));
        }
        // The record comes first: killing the process of a hung card can freeze the machine.
        pass_on(entries);
        drop(ended);
    }
}
