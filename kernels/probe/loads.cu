// Pure loads, each of which keeps one unit of the card as busy as it can be. They measure its
// ceilings, and compete with a workload to show which unit that one needs.
#include "common/platform.cuh"

/// The independent operations that a thread has under way.
constexpr u32 CHAINS = 8;

struct Load {
    double2* data;
    u32 rounds;  // of CHAINS elements a thread; only `rewrite` has more than one
    u32 steps;
};

/// Reads and rewrites the whole buffer `steps` times, past L1.
extern "C" __global__ void rewrite(const __grid_constant__ Load load) {
    for (u32 step = 0; step < load.steps; step++) {
        for (u32 round = 0; round < load.rounds; round++) {
            double2* own = load.data + (u64(round) * gridDim.x + blockIdx.x) * CHAINS * blockDim.x + threadIdx.x;
            double2 values[CHAINS];
            UNROLL for (u32 i = 0; i < CHAINS; i++) values[i] = __ldcg(own + i * blockDim.x);
            UNROLL for (u32 i = 0; i < CHAINS; i++) __stcg(own + i * blockDim.x, double2{values[i].y + 1, values[i].x});
        }
    }
}

/// `steps` FP64 multiply-adds on each chain. The buffer starts as zeros, which the compiler cannot know.
extern "C" __global__ void multiply_doubles(const __grid_constant__ Load load) {
    double2& own = load.data[thread_in_grid()];
    const double factor = 0.999 + own.y;
    double x[CHAINS], sum = 0;
    UNROLL for (u32 i = 0; i < CHAINS; i++) x[i] = i;
    for (u32 step = 0; step < load.steps; step++) {
        UNROLL for (u32 i = 0; i < CHAINS; i++) x[i] = fma(x[i], factor, 1.0);
    }
    UNROLL for (u32 i = 0; i < CHAINS; i++) sum += x[i];
    own.x = sum;
}

/// `steps` multiply-adds of 32 by 32 to 64 bits on each chain, as the integer tester does them.
extern "C" __global__ void multiply_integers(const __grid_constant__ Load load) {
    double2& own = load.data[thread_in_grid()];
    const u32 factor = 2654435762u + u32(own.y);
    u64 x[CHAINS], sum = 0;
    UNROLL for (u32 i = 0; i < CHAINS; i++) x[i] = i + 1;
    for (u32 step = 0; step < load.steps; step++) {
        UNROLL for (u32 i = 0; i < CHAINS; i++) x[i] += u64(u32(x[i])) * factor;
    }
    UNROLL for (u32 i = 0; i < CHAINS; i++) sum += x[i];
    own.x = u32(sum >> 32);
}
