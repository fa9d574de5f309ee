//! Watching the workers: receiving their events, reading the sensors, and noticing silence.
//!
//! Nothing here waits on a card. Even the sensors, which a hung card can block, have their own threads.

use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};
use std::{io, thread};

use minim_gpu::Device;
use minim_job::{Stop, Stopwatch, Worker, lack_of_memory, this_program};
use minim_topology::Sensors;

use crate::WORKER_COMMAND;
use crate::event::Event;
use crate::log::Entry;
use crate::plan::Plan;

const TICK: Duration = Duration::from_millis(50);
const READ_SENSORS_EVERY: Duration = Duration::from_millis(250);

/// A step of the set-up may compile several kernels, so its timeout is this many times as long.
const SET_UP_ALLOWANCE: u32 = 15;

/// A card's number, and its next event, or none when its worker has ended.
type Message = (usize, Option<Event>);

/// What ends a card's test before its time.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// How long it may make no progress.
    pub(crate) timeout: Duration,
    pub(crate) max_celsius: Option<u32>,
}

/// A card whose test is under way.
struct Watched {
    worker: Worker<Plan>,
    last_event: Duration,
    has_begun: bool,
    celsius: Option<u32>,
}

impl Watched {
    fn start(
        card: usize,
        gpu: Option<Device>,
        plan: Plan,
        sender: &Sender<Message>,
    ) -> io::Result<Self> {
        let (mut command, replies, readings) = (this_program(), sender.clone(), sender.clone());
        command.arg(WORKER_COMMAND).envs(minim_gpu::environment());
        let worker = Worker::start(command, move |event| drop(replies.send((card, event))))?;
        worker.order(plan);
        if let Some(gpu) = gpu {
            thread::spawn(move || {
                let sensors = Sensors::of(&gpu);
                while readings.send((card, Some(Event::Sensors(sensors.telemetry())))).is_ok() {
                    thread::sleep(READ_SENSORS_EVERY);
                }
            });
        }
        Ok(Self { worker, last_event: Duration::ZERO, has_begun: false, celsius: None })
    }

    /// Passes on an event that came at `now`. `None` means that the worker's process has ended.
    fn receive(&mut self, event: Option<Event>, now: Duration, stop: &Stop) -> Event {
        let Some(event) = event else {
            let status = self.worker.kill();
            if let Some(cause) = status.and_then(lack_of_memory) {
                return Event::CouldNotRun { cause };
            }
            let how = status.map_or("is stuck".into(), |status| format!("ended with {status}"));
            // A signal to the whole group kills a worker that is only just starting.
            return match stop.is_requested() {
                true => Event::Interrupted,
                false => Event::Broke { cause: format!("a crash: the card's process {how}") },
            };
        };
        self.has_begun |= matches!(event, Event::Began { .. });
        match &event {
            Event::Sensors(sensors) => self.celsius = sensors.reading.celsius,
            _ => self.last_event = now,
        }
        event
    }

    /// The event that ends its test at `now`, if it has hung, is too hot or is to stop.
    fn check(&self, now: Duration, limits: Limits, stop: &Stop) -> Option<Event> {
        let Limits { timeout, max_celsius } = limits;
        if let Some((celsius, _)) = self.celsius.zip(max_celsius).filter(|(now, max)| now >= max) {
            return Some(Event::TooHot { celsius });
        }
        let timeout = timeout.saturating_mul(if self.has_begun { 1 } else { SET_UP_ALLOWANCE });
        if now - self.last_event > timeout {
            let cause = format!("a hang: the watchdog saw no progress for {timeout:?}");
            return Some(Event::Broke { cause });
        }
        stop.is_requested().then_some(Event::Interrupted)
    }
}

/// Runs a worker for each of `tests` until all have ended, and passes on what happens, a few
/// entries at a time. The last of each card's says how its test ended.
pub(crate) fn supervise(
    tests: Vec<(Option<Device>, Plan)>,
    limits: Limits,
    stop: &Stop,
    pass_on: &mut dyn FnMut(Vec<Entry>),
) {
    let (start, mut stopwatch) = (Instant::now(), Stopwatch::default());
    let (sender, inbox) = mpsc::channel();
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
        let first = inbox.recv_timeout(TICK);
        let messages: Vec<Message> = first.into_iter().chain(inbox.try_iter()).collect();
        let (now, mut entries, mut ended) = (stopwatch.elapsed(), Vec::new(), Vec::new());
        let mut add = |card, event: Event, slot: &mut Option<Watched>| {
            if event.is_last() {
                ended.push(slot.take());
            }
            entries.push(entry(card, event));
        };
        for (card, event) in messages {
            if let Some(watched) = &mut cards[card] {
                add(card, watched.receive(event, now, stop), &mut cards[card]);
            }
        }
        for (card, slot) in cards.iter_mut().enumerate() {
            if let Some(event) = slot.as_ref().and_then(|it| it.check(now, limits, stop)) {
                add(card, event, slot);
            }
        }
        // The record comes first: killing the process of a hung card can freeze the machine.
        pass_on(entries);
        drop(ended);
    }
}
