// The mixed tester: 2^p mod q for one bit level, in 17 FP64 operations a squaring where fp64.cuh has 29.
// docs/factoring.md proves it exact from 68 to 82 bits, and names each step as it is named here.
//
// A value is hi + lo, where hi is a multiple of B = 2^32 and lo is a signed word. Doubles find the
// quotient, and the remainder to within 2^63. Five 32-bit multiplications, on the otherwise idle
// integer unit, find the remainder modulo 2^64. Together they fix it exactly.
#pragma once
#include "factoring/split.cuh"

/// A value with its two lowest words.
struct Power : Value {
    u32 hi_word, lo_word;  // hi / B and lo, modulo B
};

struct Modulus {
    Power q;
    double inverse;
};

/// The value `lo_word` + the multiple of B nearest to `biased` less its rounder.
DEVICE Power join(double biased, u32 lo_word) {
    return {{biased - rounder_for(32), double(i32(lo_word))}, u32(__double2loint(biased)), lo_word};
}

DEVICE u32 word_of(double integer) { return __double2loint(integer + rounder_for(0)); }

/// The modulus first + index * step, where the whole step is in step.hi.
DEVICE Modulus modulus_at(Value first, Value step, u32 index, u32) {
    const u32 lo_word = word_of(first.lo) + index * word_of(step.hi);
    const Power q = join(first.hi + rounder_for(32) + fma(index, step.hi, first.lo - i32(lo_word)), lo_word);
    return {q, reciprocal(q.hi + q.lo)};
}

DEVICE Power first_power(Value start, const Modulus&) { return join(start.hi + rounder_for(32), word_of(start.lo)); }

/// x * y, for y = x or 2x, less a high and then a low digit of the quotient times q.
DEVICE Power square(Power x, u32 doubling, const Modulus& m) {
    const Value y = doubling ? Value{x.hi + x.hi, x.lo + x.lo} : x;
    const double top = x.hi * y.hi;
    const double biased_high = fma(top, m.inverse, rounder_for(32)), high = biased_high - rounder_for(32);
    const double small_terms = fma(-high, m.q.lo, fma(y.hi + y.hi, x.lo, fma(x.hi, y.hi, -top)));
    const double middle = fma(-high, m.q.hi, top) + small_terms;
    const double biased_low = fma(middle, m.inverse, rounder_for(0)), low = biased_low - rounder_for(0);
    const double rough = fma(-low, m.q.hi, middle) + rounder_for(32);

    const u32 high_word = __double2loint(biased_high), low_word = __double2loint(biased_low);
    const u32 y_word = x.lo_word << doubling;
    const u32 rest_word = 2 * y_word * x.hi_word + high_word * -m.q.lo_word + low_word * -m.q.hi_word;
    const u32 lo_word = y_word * x.lo_word + low_word * -m.q.lo_word;
    const double rest = __longlong_as_double(__double_as_longlong(rough) + i32(rest_word - __double2loint(rough)));
    const double carry = fma(-low, m.q.lo, fma(x.lo, y.lo, -double(i32(lo_word))));
    return join(rest + carry, lo_word);
}
