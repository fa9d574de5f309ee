// The FP64 tester: 2^p mod q in exact double-precision arithmetic, for one bit level of q.
// docs/factoring.md proves it exact from 24 to 92 bits, and names each step as it is named here.
//
// A value is hi + lo, where hi is a multiple of B = 2^grid_bits and |lo| <= B. Adding a rounder pins a
// sum to a grid, and a second multiply-add recovers exactly what that rounding dropped.
#pragma once
#include "factoring/split.cuh"

using Power = Value;

struct Modulus {
    Value q;
    double inverse;
    double rounder, wide_rounder;  // to multiples of B, and of B^2
};

/// Adds a * b to a sum that holds a rounder, and returns the part below the grid.
DEVICE double accumulate(double& sum, double a, double b) {
    const double before = sum;
    sum = fma(a, b, before);
    return fma(a, b, before - sum);
}

/// The modulus first + index * step, where |first.lo| <= B / 2 and the whole step is in step.hi.
DEVICE Modulus modulus_at(Value first, Value step, u32 index, u32 grid_bits) {
    const double rounder = rounder_for(grid_bits);
    double sum = first.hi + rounder;
    const double lo = accumulate(sum, index, step.hi) + first.lo, hi = sum - rounder;
    return {{hi, lo}, reciprocal(hi + lo), rounder, rounder_for(2 * grid_bits)};
}

DEVICE Value first_power(Value start, const Modulus&) { return start; }

/// x * y, for y = x or 2x, less a high and then a low digit of the quotient times q.
DEVICE Value multiply(Value x, Value y, const Modulus& m) {
    const double top = x.hi * y.hi;
    const double high = fma(top, m.inverse, m.rounder) - m.rounder;
    double middle = (fma(-high, m.q.hi, top) + fma(x.hi, y.hi, -top)) + m.wide_rounder;
    double dropped = accumulate(middle, -high, m.q.lo);
    dropped += accumulate(middle, y.hi + y.hi, x.lo);
    middle -= m.wide_rounder;

    const double low = fma(middle, m.inverse, rounder_for(0)) - rounder_for(0);
    double rest = (fma(-low, m.q.hi, middle) + dropped) + m.rounder;
    double lo = accumulate(rest, x.lo, y.lo);
    lo += accumulate(rest, -low, m.q.lo);
    return {rest - m.rounder, lo};
}

/// Keeps |x| below 0.66 q.
DEVICE Value square(Value x, u32 doubling, const Modulus& modulus) {
    return multiply(x, doubling ? Value{x.hi + x.hi, x.lo + x.lo} : x, modulus);
}
