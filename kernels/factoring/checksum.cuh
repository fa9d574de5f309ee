// The low 64 bits of a tester's residue, fully reduced, so that a sum of them can be compared with
// GMP's. Only the self-test compiles this in.
#pragma once
#include "factoring/launch.cuh"

#if LIMBS
/// For x below 2q.
DEVICE u64 res64(Value x, const Modulus& modulus) {
    Value less_q;
    u32 borrow = 0;
    UNROLL for (u32 i = 0; i < LIMBS; i++) {
        const u32 difference = x.limb[i] - modulus.q.limb[i] - borrow;
        less_q.limb[i] = difference & LIMB_MASK;
        borrow = difference >> 31;
    }
    u64 bits = 0;
    UNROLL for (u32 i = 0; i < 3; i++) bits += u64(borrow ? x.limb[i] : less_q.limb[i]) << (LIMB_BITS * i);
    return bits;
}
#else
/// For |x| below q. The high part is converted in two exact steps, since it can exceed 64 bits.
DEVICE u64 res64(Value x, const Modulus& modulus) {
    if (x.hi + x.lo < 0) x = {x.hi + modulus.q.hi, x.lo + modulus.q.lo};
    const double top = (x.hi + rounder_for(48)) - rounder_for(48);
    return (u64(__double2ll_rn(top * 0x1p-48)) << 48) + u64(__double2ll_rn((x.hi - top) + x.lo));
}
#endif
