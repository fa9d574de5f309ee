//! What a folder of mfaktc's or mfakto's holds, and how those programs divide a range into stages.

mod checkpoint;
mod ini;

use std::ops::Range;

use minim_mersenne::Exponent;

pub use checkpoint::Checkpoint;
pub(crate) use checkpoint::OLD_CRC;
pub use ini::{mfakto_settings, settings};

/// A stage of several bit levels has at most this many values of k.
const MAX_K_IN_A_STAGE: u128 = 250_000_000 * 4620;

/// The first stage of `bits`: as many levels as are quick together, and at least one.
pub fn first_stage(exponent: Exponent, bits: Range<u32>) -> Range<u32> {
    let last_k = |bits: u32| ((1_u128 << bits.min(127)) - 1) / u128::from(2 * exponent.get());
    let is_quick = |&end: &u32| last_k(end) - last_k(bits.start) <= MAX_K_IN_A_STAGE;
    let one_level = bits.start.saturating_add(1);
    bits.start..(one_level..=bits.end.min(127)).take_while(is_quick).last().unwrap_or(one_level)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quick_levels_share_a_stage_and_slow_ones_have_their_own() {
        // 2^66, 2^67 and 2^68 divided by this p are 0.54, 1.08 and 2.17 times 10^12.
        let stage = |bits| first_stage(Exponent::new(136_279_879).unwrap(), bits);
        assert_eq!(stage(1..80), 1..68);
        assert_eq!(stage(66..80), 66..68);
        assert_eq!(stage(68..80), 68..69);
        assert_eq!(stage(75..80), 75..76);
        assert_eq!(stage(10..20), 10..20);
    }
}
