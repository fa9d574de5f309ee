//! Every engine against GMP. The CUDA engines run their shipped kernels on the CPU shim.

mod engines;
mod fused;
mod nvrtc;
mod products;
mod tuning;
mod vkfft;

use minim_mersenne::{Exponent, Residue};

use crate::layout::WordLayout;
use crate::{Engine, Health, Length, Slot, Step};

/// The smallest and the largest exponent in `range`, at `length`.
fn both_ends(range: std::ops::RangeInclusive<u64>, length: Length) -> [WordLayout; 2] {
    [Exponent::within(range.clone()).next(), Exponent::within(range).next_back()]
        .map(|exponent| WordLayout { exponent: exponent.unwrap(), length })
}

/// Takes `count` shifted LL steps from `start`, and requires a sound engine and GMP's residue.
fn assert_matches_gmp(engine: &mut dyn Engine, start: &Residue, shift: u64, count: u64) -> Health {
    let exponent = start.exponent();
    engine.load(&start.shifted(shift)).unwrap();
    let health = engine.square(count, Step::LucasLehmer { shift }).unwrap();
    let expected = (0..count).fold(start.clone(), |value, _| value.squared().plus(-2));
    let found =
        engine.snapshot().unwrap().into_residue().unshifted(exponent.shift_after(shift, count));
    assert_eq!(
        (found, health.suspicion),
        (expected, None),
        "{} at {}",
        engine.kind(),
        engine.length()
    );
    health
}

/// Requires GMP's value of (a² · b)² · b, for dense a and b, and that slots keep what they are given.
fn assert_multiplies(engine: &mut dyn Engine, exponent: Exponent) {
    let [a, b] = [21, 22].map(|seed| Residue::pseudorandom(exponent, seed));
    engine.reserve(2).unwrap();
    for (residue, slot) in [(&b, Slot(1)), (&a, Slot(0))] {
        engine.load(residue).unwrap();
        engine.hold(slot).unwrap();
    }
    let mut expected = a.clone();
    for _ in 0..2 {
        assert_eq!(engine.square(1, Step::Square).unwrap().suspicion, None);
        assert_eq!(engine.multiply(Slot(1)).unwrap().suspicion, None);
        expected = expected.squared().times(&b);
    }
    let place = format!("{} at {}", engine.kind(), engine.length());
    assert_eq!(engine.snapshot().unwrap().into_residue(), expected, "{place}");
    engine.recall(Slot(0)).unwrap();
    assert_eq!(engine.snapshot().unwrap().into_residue(), a, "{place}");
    assert!(engine.equals(Slot(0)).unwrap() && !engine.equals(Slot(1)).unwrap(), "{place}");
}
