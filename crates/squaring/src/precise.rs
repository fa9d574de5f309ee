//! Roots of unity and weights, computed in double-double so that a table's entries are rounded
//! once. Their errors recur in every iteration, and set a good part of the round-off.

use twofloat::{TwoFloat, consts::TAU};

/// exp(−2πi · `numerator` / `denominator`).
#[derive(Clone, Copy, Debug)]
pub(crate) struct Root {
    pub(crate) numerator: u64,
    pub(crate) denominator: u64,
}

impl Root {
    pub(crate) fn power(self, exponent: u64) -> Self {
        Self { numerator: self.numerator * exponent % self.denominator, ..self }
    }

    /// This root, turned further by `k` / `m` of a circle.
    pub(crate) fn turned(self, k: u64, m: u64) -> Self {
        Self {
            numerator: self.numerator * m + k * self.denominator,
            denominator: self.denominator * m,
        }
    }

    /// The real and imaginary parts.
    pub(crate) fn cartesian(self) -> [f64; 2] {
        let (sin, cos) = self.sin_cos();
        [cos.hi(), sin.hi()]
    }

    /// The cosine and the tangent, as `Slant` in twiddles.cuh. A cosine of 0 becomes a tiny one.
    pub(crate) fn slant(self) -> [f64; 2] {
        let (sin, cos) = self.sin_cos();
        let cos = if cos.hi().abs() < 1e-20 { 0.5_f64.powi(100) } else { cos.hi() };
        [cos, (sin / cos).hi()]
    }

    fn sin_cos(self) -> (TwoFloat, TwoFloat) {
        (-TAU * ratio(self.numerator % self.denominator, self.denominator)).sin_cos()
    }
}

/// 2^(`numerator` / `denominator`) divided by `scale`, and 2^(−`numerator` / `denominator`).
pub(crate) fn powers_of_two(numerator: u64, denominator: u64, scale: u32) -> [f64; 2] {
    let exponent = ratio(numerator, denominator);
    [(exponent.exp2() / f64::from(scale)).hi(), (-exponent).exp2().hi()]
}

fn ratio(numerator: u64, denominator: u64) -> TwoFloat {
    TwoFloat::new_div(numerator as f64, denominator as f64)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

    #[test]
    fn values_with_closed_forms_are_correctly_rounded() {
        let root = |numerator, denominator| Root { numerator, denominator };
        assert_eq!(root(1, 8).cartesian(), [FRAC_1_SQRT_2, -FRAC_1_SQRT_2]);
        assert_eq!(root(5, 6).cartesian(), [0.5, 0.75_f64.sqrt()]);
        assert_eq!(root(7, 3).slant(), [-0.5, 3_f64.sqrt()]);
        let [cos, tan] = root(3, 4).slant();
        assert_eq!(cos * tan, 1.0);
        assert_eq!(powers_of_two(9, 6, 4), [SQRT_2 / 2.0, FRAC_1_SQRT_2 / 2.0]);
    }
}
