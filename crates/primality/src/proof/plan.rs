//! Which residues a proof needs, and which power suits an exponent.

use minim_mersenne::Exponent;

/// The highest power that a test can be asked for.
pub const MAX_PROOF_POWER: u32 = 12;

/// The span of the claim that is left after `level` middles: p, halved and rounded up each time.
pub(super) fn span(exponent: Exponent, level: u32) -> u64 {
    exponent.get().div_ceil(1 << level)
}

/// The iterations that middle `level`, from 1, is made of: its span plus each sum of earlier spans.
/// No two levels share one, so the power can fall during a test. They ascend.
pub(super) fn points_of_middle(exponent: Exponent, level: u32) -> Vec<u64> {
    (1..level).rev().fold(vec![span(exponent, level)], |points, earlier| {
        let later = points.iter().map(|point| point + span(exponent, earlier));
        points.iter().copied().chain(later).collect()
    })
}

/// The iterations of all the middles up to `power`.
pub(super) fn points(exponent: Exponent, power: u32) -> impl Iterator<Item = u64> {
    (1..=power).flat_map(move |level| points_of_middle(exponent, level))
}

/// The power that PRPLL chooses: 10 from 60 million, and one more for each factor of 4.
pub(super) fn usual_power(exponent: Exponent) -> u32 {
    let suits = |&power: &u32| exponent.get() << 20 >= 60_000_000 << (2 * power);
    (1..=MAX_PROOF_POWER).take_while(suits).count() as u32
}

/// Beyond this power, the rounding of spans would make points collide or pass p.
pub(super) fn highest_power(exponent: Exponent) -> u32 {
    (1..=MAX_PROOF_POWER).take_while(|&power| span(exponent, power) > u64::from(power)).count()
        as u32
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    #[test]
    fn the_points_are_those_that_prpll_saved() {
        let found: BTreeSet<u64> = points(Exponent::new(1_500_007).unwrap(), 3).collect();
        let saved = [187_501, 375_002, 562_503, 750_004, 937_505, 1_125_006, 1_312_507];
        assert_eq!(found, saved.into());
    }

    #[test]
    fn points_are_distinct_and_below_p_at_every_allowed_power() {
        for exponent in Exponent::within(2..=3000) {
            let power = highest_power(exponent);
            let found: BTreeSet<u64> = points(exponent, power).collect();
            assert_eq!(found.len() + 1, 1 << power, "{exponent}");
            assert!(found.last() < Some(&exponent.get()) && usual_power(exponent) <= power);
        }
    }

    #[test]
    fn the_usual_power_steps_where_prplls_does() {
        let powers = [59_999_999, 60_000_011, 239_999_987, 240_000_007, 999_999_937]
            .map(|p| usual_power(Exponent::within(p..=p + 99).next().unwrap()));
        assert_eq!(powers, [9, 10, 10, 11, 12]);
    }
}
