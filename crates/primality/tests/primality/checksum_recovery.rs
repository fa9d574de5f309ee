//! Faults that only the carry checksum can see are counted and undone, at little cost.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use minim_job::{Event, Pace, Stop};
use minim_primality::{Checkpoints, Error, LucasLehmer, TestOptions, TestOutcome};
use minim_squaring::{Engine, Health, Snapshot, Step};

use crate::support::{Done, Script, exponent, scripted};

/// Calls the first closure before each run of steps, with their count so far, and the second before each copy.
struct Meddling<A, B>(Cell<u64>, A, B);

impl<A: Fn(&mut dyn Engine, u64) -> Done<()>, B: Fn(&mut dyn Engine) -> Done<()>> Script
    for Meddling<A, B>
{
    fn square(&self, sound: &mut dyn Engine, count: u64, step: Step) -> Done<Health> {
        self.1(sound, self.0.replace(self.0.get() + count))?;
        sound.square(count, step)
    }

    fn snapshot(&self, sound: &mut dyn Engine) -> Done<Snapshot> {
        self.2(sound)?;
        sound.snapshot()
    }
}

/// Tests M9973 with saves so far apart. Returns its outcome, and the iteration that each failure went back to.
fn run(
    script: impl Script + 'static,
    save_interval: Duration,
) -> (Result<TestOutcome, Error>, Vec<u64>) {
    let (folder, mut rollbacks) = (tempfile::tempdir().unwrap(), Vec::new());
    let mut report = |event| {
        if let Event::Warning(text) = event {
            let (_, target) =
                text.split_once("the carry checksum failed; going back to iteration ").unwrap();
            rollbacks.push(target.split(',').next().unwrap().parse().unwrap());
        }
    };
    let (saved, options) =
        (Some(Checkpoints::new(folder.path().join("ll"))), TestOptions::default());
    let mut test =
        LucasLehmer::new(exponent(), scripted(script), options, saved, &mut report).unwrap();
    let pace = Pace { save_interval, slice: Duration::from_micros(500) };
    let outcome = minim_job::run(&mut test, pace, &Stop::default(), &mut report);
    assert!(outcome.iter().all(|outcome| outcome.res64.to_string() == "18157db4bc99e72a"));
    (outcome, rollbacks)
}

#[test]
fn random_flips_between_steps_and_on_the_way_out_are_each_counted_and_undone() {
    let meddler = |seed| {
        let (random, calls) = (RefCell::new(fastrand::Rng::with_seed(seed)), Cell::new(0));
        move |engine: &mut dyn Engine| match calls.replace(calls.get() + 1) {
            4 | 12 | 20 => engine.disturb(random.borrow_mut().u64(..9973), seed == 1),
            _ => Ok(()),
        }
    };
    let before_steps = meddler(1);
    for (outcome, rollbacks) in [
        run(
            Meddling(
                Cell::new(0),
                move |it: &mut dyn Engine, _| before_steps(it),
                |_: &mut dyn Engine| Ok(()),
            ),
            Duration::ZERO,
        ),
        run(Meddling(Cell::new(0), |_: &mut dyn Engine, _| Ok(()), meddler(2)), Duration::ZERO),
    ] {
        let outcome = outcome.unwrap();
        assert_eq!([outcome.error_counts.checksum, outcome.errors, rollbacks.len() as u32], [3; 3]);
    }
}

#[test]
fn a_failure_goes_back_seconds_though_nothing_has_been_saved() {
    let stage = Cell::new(0);
    let before_steps = move |engine: &mut dyn Engine, done| {
        match (stage.get(), done) {
            (0, 4000..) => std::thread::sleep(Duration::from_millis(5100)),
            (1, 8000..) => engine.disturb(77, false)?,
            _ => return Ok(()),
        }
        stage.set(stage.get() + 1);
        Ok(())
    };
    let (outcome, rollbacks) =
        run(Meddling(Cell::new(0), before_steps, |_: &mut dyn Engine| Ok(())), Duration::MAX);
    assert!(outcome.is_ok() && matches!(rollbacks[..], [4000..=9971]), "{rollbacks:?}");
}

#[test]
fn an_iteration_that_fails_twice_moves_to_the_next_length_and_endless_failures_end_the_test() {
    let at_480 = |engine: &mut dyn Engine, _| match engine.length().words() {
        480 => engine.disturb(77, false),
        _ => Ok(()),
    };
    let outcome =
        run(Meddling(Cell::new(0), at_480, |_: &mut dyn Engine| Ok(())), Duration::MAX).0.unwrap();
    assert_eq!((outcome.error_counts.checksum, outcome.fft_length), (2, 512));

    let always = |engine: &mut dyn Engine, _| engine.disturb(77, false);
    let (outcome, _) =
        run(Meddling(Cell::new(0), always, |_: &mut dyn Engine| Ok(())), Duration::MAX);
    assert!(matches!(outcome, Err(Error::Uncured { .. })), "{outcome:?}");
}
