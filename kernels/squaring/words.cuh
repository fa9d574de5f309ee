// What both GPU engines need when they turn a convolution's outputs back into words.
#pragma once
#include "common/platform.cuh"

/// Adding 1.5 * 2^52 rounds any value below 2^51 in magnitude to an integer.
constexpr double ROUNDER = 6755399441055744.0;

/// What the kernels tell the host about a run of iterations. The host zeroes it beforehand.
struct Status {
    u32 counter;   // how the kernels know which iteration it is
    u32 roundoff;  // the high half of a double
    u32 stalled;   // a block gave up waiting for another
};

/// Lucas-Lehmer's shifted 2, for one iteration. `word` is past the end if there is none.
struct Subtrahend {
    u32 word;
    u32 amount;
};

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
