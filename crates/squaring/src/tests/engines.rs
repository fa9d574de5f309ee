//! What all three engines promise.

use std::rc::Rc;

use minim_gpu::Limits;
use minim_shim::Shim;

use super::*;
use crate::weighted::{LONGEST_RUN, Site, WeightedEngine};
use crate::{EngineKind, Error, Suspicion};

pub(super) fn sites() -> [Site; 3] {
    let shim = Rc::new(Shim::new(Limits::H100));
    [Site::Cpu, Site::Cufft(shim.clone()), Site::Fused(shim)]
}

pub(super) fn layout(p: u64, words: u32) -> WordLayout {
    WordLayout { exponent: Exponent::new(p).unwrap(), length: Length(words) }
}

#[test]
fn the_plain_engines_match_gmp_at_both_ends_of_their_lengths() {
    for site in &sites()[..2] {
        // The shim builds the kernels anew for each engine, so it gets a sample of the lengths.
        let sample = [2, 4, 8, 24, 40, 56, 4608, 30_720].map(Length).to_vec();
        let lengths = if site.kind() == EngineKind::Cpu { site.kind().lengths() } else { sample };
        for length in lengths.into_iter().filter(|length| length.words() <= 32 << 10) {
            for layout in both_ends(site.kind().exponents(length).unwrap(), length) {
                let mut engine = WeightedEngine::new(site.clone(), layout).unwrap();
                let (start, p) = (Residue::pseudorandom(layout.exponent, 7), layout.exponent.get());
                assert_matches_gmp(&mut engine, &start, p / 2, p.min(30));
            }
        }
    }
}

#[test]
fn runs_of_any_length_follow_on_from_each_other() {
    for site in sites() {
        let layout = layout(600_011, 32 << 10);
        let mut engine = WeightedEngine::new(site, layout).unwrap();
        let mut expected = Residue::pseudorandom(layout.exponent, 3);
        engine.load(&expected).unwrap();
        // The last uses each of the graphs.
        for count in [1, 0, 2, 1, 111] {
            assert_eq!(engine.square(count, Step::Square).unwrap().suspicion, None);
            expected = (0..count).fold(expected, |value, _| value.squared());
        }
        assert_eq!(engine.snapshot().unwrap().into_residue(), expected);
    }
}

#[test]
fn a_run_longer_than_the_device_takes_at_once_keeps_its_shift() {
    for site in &sites()[..2] {
        let layout = layout(523, 32);
        let mut engine = WeightedEngine::new(site.clone(), layout).unwrap();
        assert_matches_gmp(
            &mut engine,
            &Residue::new(layout.exponent, 4),
            5,
            LONGEST_RUN as u64 + 7,
        );
    }
}

#[test]
fn a_nan_is_reported_and_a_load_cures_it() {
    for site in sites() {
        let layout = layout(600_011, 32 << 10);
        let mut engine = WeightedEngine::new(site, layout).unwrap();
        let start = Residue::pseudorandom(layout.exponent, 3);
        engine.load(&start).unwrap();
        engine.spoil();
        assert_eq!(
            engine.square(3, Step::Square).unwrap().suspicion,
            Some(Suspicion::NotANumber),
            "{}",
            engine.kind()
        );
        assert_matches_gmp(&mut engine, &start, 1, 2);
    }
}

#[test]
fn too_many_bits_are_suspect_and_the_safer_engine_is_right() {
    for site in sites() {
        let layout = layout(700_001, 32 << 10);
        let mut engine = WeightedEngine::new(site, layout).unwrap();
        let start = Residue::pseudorandom(layout.exponent, 3);
        engine.load(&start).unwrap();
        assert!(matches!(
            engine.square(2, Step::Square).unwrap().suspicion,
            Some(Suspicion::Roundoff(_))
        ));
        assert!(matches!(engine.check_known_answer(), Err(Error::KnownAnswer { .. })));

        let mut safer = engine.safer().unwrap();
        assert!(safer.kind() == engine.kind() && safer.length() > engine.length());
        assert_matches_gmp(safer.as_mut(), &start, 1, 2);
    }
}

#[test]
fn one_bad_iteration_among_good_ones_is_seen() {
    for site in sites() {
        // Equal digits of the largest size put all their energy into a few points of the spectrum.
        let layout = layout(660_001, 32 << 10);
        let digits: Vec<i32> = layout.word_bits().map(|bits| (1 << (bits - 1)) - 1).collect();
        let mut engine = WeightedEngine::new(site, layout).unwrap();
        engine.load(&layout.join(&digits)).unwrap();
        assert!(matches!(
            engine.square(5, Step::Square).unwrap().suspicion,
            Some(Suspicion::Roundoff(_))
        ));
    }
}

#[test]
fn too_little_device_memory_is_an_error() {
    let small = Site::Fused(Rc::new(Shim::new(Limits::H100).with_memory(200_000)));
    let error = WeightedEngine::new(small, layout(600_011, 32 << 10)).err().unwrap();
    assert!(error.to_string().contains("too little memory") && !error.is_bad_request(), "{error}");
}
