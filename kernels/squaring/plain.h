// Rounding, carrying and weighting at any length, written to be obvious, in the C that CUDA and OpenCL
// have in common. The host defines RUN_LENGTH, which divides the length.
//
// A thread carries through one run of consecutive words. The carry out of each run is absorbed by
// the next, whose last word takes what is left.
#pragma once
#include "squaring/words.h"

/// Word j has the weight 2^(e / length) for e = -j * p mod length, and is big if e is below the number
/// of big words (Crandall and Fagin, 1994).
typedef struct {
    u32 length;
    u32 runs;        // length / RUN_LENGTH
    u32 small_bits;  // p / length
    u32 big_words;   // p % length
} Layout;

DEVICE u32 first_e(Layout layout, u32 run) { return (u64)(run * RUN_LENGTH) * (layout.length - layout.big_words) % layout.length; }
DEVICE u32 next_e(Layout layout, u32 e) { return e + (e < layout.big_words ? layout.length : 0) - layout.big_words; }
DEVICE int bits_at(Layout layout, u32 e) { return layout.small_bits + (e < layout.big_words); }
DEVICE double log2_weight(Layout layout, u32 e) { return (double)e / layout.length; }

/// Returns the digit of `value` in [-2^(bits-1), 2^(bits-1)), and leaves the rest in `carry`.
DEVICE i32 balance(i64 value, int bits, i64* carry) {
    *carry = (value + ((i64)1 << (bits - 1))) >> bits;
    return (i32)(value - (*carry << bits));
}

/// Turns a run of the convolution's `values` into `words`, and returns the carry out of them.
DEVICE i64 round_run(Layout layout, u32 run, const double* values, Subtrahend subtrahend, i32* words, GLOBAL Status* status) {
    i64 carry = 0;
    u32 e = first_e(layout, run), roundoff = 0;
    UNROLL for (u32 i = 0; i < RUN_LENGTH; i++, e = next_e(layout, e)) {
        const double value = values[i], unweight = exp2(-log2_weight(layout, e)) / layout.length;
        const double rounded = fma(value, unweight, ROUNDER) - ROUNDER;
        // The high halves of positive doubles order as integers, and put a NaN above any true error.
        roundoff = max(roundoff, (u32)__double2hiint(fma(value, unweight, -rounded)) & 0x7fffffffu);
        const i32 digit = balance(__double2ll_rn(rounded) + carry, bits_at(layout, e), &carry);
        words[i] = run * RUN_LENGTH + i == subtrahend.word ? digit - subtrahend.amount : digit;
    }
    if (roundoff > load_relaxed(&status->roundoff)) atomicMax(&status->roundoff, roundoff);
    return carry;
}

/// Lets a run of `words` absorb its carry, and weighs them into `values`. This also begins a series of
/// iterations, so it leaves no carry to be absorbed twice.
DEVICE void weigh_run(Layout layout, u32 run, GLOBAL i64* carries, i32* words, double* values) {
    GLOBAL i64* incoming = carries + (run + layout.runs - 1) % layout.runs;
    i64 carry = *incoming;
    *incoming = 0;
    u32 e = first_e(layout, run);
    UNROLL for (u32 i = 0; i < RUN_LENGTH; i++, e = next_e(layout, e)) {
        const i64 sum = words[i] + carry;
        const i32 digit = i + 1 < RUN_LENGTH ? balance(sum, bits_at(layout, e), &carry) : (i32)sum;
        words[i] = digit;
        values[i] = digit * exp2(log2_weight(layout, e));
    }
}
