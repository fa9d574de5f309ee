// Integers as pairs of doubles, for the two testers that use FP64.
#pragma once
#include "common/platform.cuh"

/// The integer hi + lo.
struct Value {
    double hi, lo;
};

/// Adding this rounds any value below 2^(51 + bits) in magnitude to a multiple of 2^bits.
DEVICE double rounder_for(u32 bits) { return __hiloint2double(0x43380000 + (bits << 20), 0); }

/// Both testers keep |x| below q - 1, so no other value is congruent to 1.
template <class Modulus> DEVICE bool may_be_one(Value x, const Modulus&) { return x.hi + x.lo == 1; }
