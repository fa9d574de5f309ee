//! A PRP test and its proof, on an engine that errs by script, must come out right or say why not.

use std::cell::RefCell;
use std::rc::Rc;

use minim_job::{Event, Pace, Stop};
use minim_mersenne::{Cofactor, Residue};
use minim_primality::{Error, Prp, PrpFiles, PrpOutcome, Status, TestOptions};
use minim_squaring::{Engine, Health, Length, Slot, Snapshot, Step, Suspicion};

use crate::support::{Done, Script, exponent, scripted};

/// For M9973, from Python's integers: the type-1 residue, and the MD5 of the proof of power 3.
const RES64: &str = "36ea61ae9ebcde07";
const MD5: &str = "4d781b0901f4b62f0234b84cca699c2d";

/// What the engine is doing, and its latest notice.
struct Moment<'a> {
    action: Action,
    value: &'a Residue,
    length: Length,
    notice: &'a str,
}

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Square,
    Multiply,
    Snapshot,
}

enum Misbehaviour {
    Flip(u64),
    Zero,
    Roundoff,
    NoMemory,
}

struct Faults<F> {
    decide: RefCell<F>,
    notice: Rc<RefCell<String>>,
}

impl<F: FnMut(Moment) -> Option<Misbehaviour>> Faults<F> {
    /// What the script makes of the residue after `action`, and the health to report.
    fn consult(&self, sound: &mut dyn Engine, action: Action) -> Done<(Residue, Health)> {
        let (value, mut health) = (sound.snapshot()?.into_residue(), Health::default());
        let moment =
            Moment { action, value: &value, length: sound.length(), notice: &self.notice.borrow() };
        let value = match self.decide.borrow_mut()(moment) {
            Some(Misbehaviour::Flip(bit)) => value.with_bit_flipped(bit),
            Some(Misbehaviour::Zero) => Residue::new(value.exponent(), 0),
            Some(Misbehaviour::Roundoff) => {
                health.suspicion = Some(Suspicion::Roundoff(0.48));
                value
            }
            Some(Misbehaviour::NoMemory) => {
                return Err(minim_gpu::Error::OutOfMemory { free_bytes: 0, total_bytes: 1 }.into());
            }
            None => value,
        };
        Ok((value, health))
    }

    fn suffer(&self, sound: &mut dyn Engine, action: Action) -> Done<Health> {
        let (value, health) = self.consult(sound, action)?;
        sound.load(&value).map(|()| health)
    }
}

impl<F: FnMut(Moment) -> Option<Misbehaviour>> Script for Faults<F> {
    fn square(&self, sound: &mut dyn Engine, count: u64, step: Step) -> Done<Health> {
        sound.square(count, step)?;
        self.suffer(sound, Action::Square)
    }

    fn multiply(&self, sound: &mut dyn Engine, slot: Slot) -> Done<Health> {
        sound.multiply(slot)?;
        self.suffer(sound, Action::Multiply)
    }

    /// A misbehaviour here spoils the copy, and not the engine's residue.
    fn snapshot(&self, sound: &mut dyn Engine) -> Done<Snapshot> {
        self.consult(sound, Action::Snapshot).map(|(value, _)| Snapshot::new(|| (value, None)))
    }
}

/// Tests M9973 with a proof of power 3. Returns the outcome and the warnings.
fn run(
    script: impl FnMut(Moment) -> Option<Misbehaviour> + 'static,
) -> (Result<PrpOutcome, Error>, Vec<String>) {
    let (notice, mut warnings) = (Rc::new(RefCell::default()), Vec::new());
    let engine = scripted(Faults { decide: RefCell::new(script), notice: notice.clone() });
    let report = &mut |event| match event {
        Event::Notice(text) => *notice.borrow_mut() = text,
        Event::Warning(text) => warnings.push(text),
        _ => {}
    };

    let folder = tempfile::tempdir().unwrap();
    let mut files = PrpFiles::new(folder.path().join("prp"));
    files.proof_power = Some(3);
    let (number, pace, stop) = (Cofactor::whole(exponent()), Pace::default(), Stop::default());
    let mut test = Prp::new(number, engine, TestOptions::default(), Some(files), report).unwrap();
    let outcome = minim_job::run(&mut test, pace, &stop, report);
    (outcome.and_then(|outcome| test.prove(outcome, pace, &stop, report)), warnings)
}

/// Requires the right result, and returns its proof's power and MD5.
fn proof_of(outcome: &Result<PrpOutcome, Error>) -> Option<(u32, &str)> {
    let PrpOutcome { test, proof, .. } = outcome.as_ref().unwrap();
    assert_eq!((test.status, test.res64.to_string().as_str()), (Status::Composite, RES64));
    proof.as_ref().map(|proof| (proof.power, proof.md5.as_str()))
}

fn residue_at(iteration: u64) -> Residue {
    (0..iteration).fold(Residue::new(exponent(), 3), |value, _| value.squared())
}

/// A script that has `misbehaviour` once, the `nth` time that `applies`.
fn once(
    nth: u32,
    misbehaviour: Misbehaviour,
    applies: impl Fn(&Moment) -> bool,
) -> impl FnMut(Moment) -> Option<Misbehaviour> {
    let (mut misbehaviour, mut count) = (Some(misbehaviour), 0);
    move |moment| {
        count += u32::from(applies(&moment));
        misbehaviour.take_if(|_| count == nth)
    }
}

#[test]
fn a_fault_in_any_product_is_undone_and_the_proof_is_unharmed() {
    // The third and fourth are the two sides of the first check.
    for nth in [1, 3, 4, 50, 103] {
        for misbehaviour in [Misbehaviour::Flip(77), Misbehaviour::Zero] {
            let (outcome, warnings) =
                run(once(nth, misbehaviour, |now| now.action == Action::Multiply));
            assert_eq!((proof_of(&outcome), warnings.len()), (Some((3, MD5)), 1), "{warnings:?}");
            assert_eq!(outcome.unwrap().test.errors, 1);
        }
    }
}

#[test]
fn a_fault_in_the_copy_of_the_last_residue_is_caught() {
    let last = residue_at(9973);
    let is_copy = move |now: &Moment| now.action == Action::Snapshot && *now.value == last;
    let (outcome, _) = run(once(1, Misbehaviour::Flip(3), is_copy));
    assert_eq!(proof_of(&outcome), Some((3, MD5)));
    assert_eq!(outcome.unwrap().test.error_counts.gerbicz, 1);
}

#[test]
fn a_failure_that_repeats_ends_the_run_and_is_told_from_one_that_varies() {
    for (stride, expected) in [(0, true), (1, false)] {
        let (trigger, mut bit) = (residue_at(4987), 0);
        let (outcome, _) = run(move |now| {
            bit += stride;
            (now.action == Action::Square && *now.value == trigger)
                .then_some(Misbehaviour::Flip(bit))
        });
        let is_told =
            matches!(outcome, Err(Error::Uncured { repeatable, .. }) if repeatable == expected);
        assert!(is_told, "{outcome:?}");
    }
}

#[test]
fn round_off_that_repeats_moves_a_test_or_a_proof_to_the_next_length() {
    for (phase, length) in [("", 512), ("building", 480)] {
        let (outcome, warnings) = run(move |now| {
            let is_due = now.action == Action::Multiply && now.notice.starts_with(phase);
            (is_due && now.length.words() == 480).then_some(Misbehaviour::Roundoff)
        });
        assert_eq!((proof_of(&outcome), warnings.len()), (Some((3, MD5)), 2), "{warnings:?}");
        assert_eq!(outcome.unwrap().test.fft_length, length);
    }
}

#[test]
fn a_proof_built_or_verified_with_a_fault_is_built_again() {
    for phase in ["building", "verifying"] {
        let (outcome, warnings) =
            run(once(20, Misbehaviour::Flip(5), move |now| now.notice.starts_with(phase)));
        assert_eq!(proof_of(&outcome), Some((3, MD5)));
        assert_eq!(warnings, ["the proof failed its verification; building it again"]);
    }
}

#[test]
fn a_residue_that_was_saved_wrong_costs_one_power() {
    let point = residue_at(3741);
    let is_copy = move |now: &Moment| now.action == Action::Snapshot && *now.value == point;
    let (outcome, warnings) = run(once(1, Misbehaviour::Flip(5), is_copy));
    assert!(matches!(proof_of(&outcome), Some((2, _))), "{warnings:?}");
}

#[test]
fn a_card_that_can_prove_nothing_ends_the_run_and_only_a_repeated_proof_lowers_the_power() {
    for (stride, last_power) in [(0, 1), (1, 3)] {
        let mut bit = 5;
        let (outcome, warnings) = run(move |now| {
            bit += stride;
            now.notice.starts_with("building").then_some(Misbehaviour::Flip(bit))
        });
        let has_ended =
            matches!(outcome, Err(Error::Unproved { power, .. }) if power == last_power);
        assert!(has_ended, "{outcome:?} after {warnings:?}");
    }
}

#[test]
fn a_card_that_lacks_memory_for_the_proof_leaves_it_to_the_next_run() {
    let (outcome, warnings) =
        run(|now| now.notice.starts_with("building").then_some(Misbehaviour::NoMemory));
    assert!(outcome.unwrap_err().to_string().contains("too little memory"));
    assert!(warnings.is_empty(), "{warnings:?}");
}
