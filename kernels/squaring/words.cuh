// Watching the round-off, where values are rounded to multiples of a power of two.
#pragma once
#include "squaring/words.h"

/// The largest rounding error that a thread has seen. The high halves of positive doubles order
/// as integers, subtract as logarithms, and put a NaN far above any true error.
class Roundoff {
    i32 worst = -__double2hiint(ROUNDER);

public:
    /// `rounder` is ROUNDER times the power of two to whose multiples the value was rounded.
    DEVICE void note(double error, double rounder) {
        worst = max(worst, (__double2hiint(error) & 0x7fffffff) - __double2hiint(rounder));
    }

    /// `known` is any earlier value of the status, so that almost no thread needs the atomic.
    DEVICE void report(Status* status, u32 known) const {
        const u32 high_half = worst + __double2hiint(ROUNDER);
        if (high_half > known) atomicMax(&status->roundoff, high_half);
    }
};
