//! Every engine against GMP. The GPU engines run their shipped kernels on the CPU shim.

mod engines;
mod fused;
mod nvrtc;

use minim_mersenne::{Exponent, Residue};

use crate::layout::WordLayout;
use crate::{Engine, Health, Length, Step};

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
