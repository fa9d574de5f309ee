// The columns kernel's part of the carry checksum: from each thread's two sums to the iteration's.
//
// A word's weight is the product of three: its slot's, its group's and its own within the thread. The
// thread's `Digits` sum with the last, and the first two are applied here, once.
//
// Ranges. A thread's sums are exact while its carries average under 2^30, and a residue that passes
// the round-off check has them near 2^28 at most. A sum that overflowed would raise an alarm, and hide nothing.
#pragma once
#include "squaring/words.h"

/// A thread's sums over its 32 words and over the carries into them.
struct ThreadSums {
    i64 words, carries;
};

class Checksum {
    static constexpr i32 R = CHECKSUM_MODULUS;
    static_assert(R < 1 << 26 && u32(R) * CHECKSUM_MODULUS_INVERSE == 1);

    Sums* sums;  // [iteration]

    // Both are within R / 2 of 0. The first are times 2^96, for the three reductions.
    const i32* slot_weights;
    const i32* group_weights;

    /// Montgomery's reduction: `value` / 2^32 modulo R, and within R / 2 of that quotient.
    DEVICE static i32 reduce(i64 value) {
        return u32(value >> 32) - u32(multiply_wide(u32(value) * CHECKSUM_MODULUS_INVERSE, R) >> 32);
    }

public:
    /// The whole warp calls this. Each thread's terms are below 2^26, so the warp's sums fit 32 bits.
    DEVICE void add(ThreadSums own, u32 iteration, u32 group, u32 slot) const {
        const i32 weight = reduce(multiply_wide(load_constant(slot_weights + slot), load_constant(group_weights + group)));
        const auto weighted = [&](i64 sum) { return reduce(multiply_wide(reduce(sum), weight)); };
        add_from_warp(&sums[iteration].words, weighted(own.words), weighted(own.carries));
    }
};
