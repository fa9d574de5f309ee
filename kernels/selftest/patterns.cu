// The sweep of patterns.h, for CUDA.
#include "selftest/patterns.h"

struct Launch {
    u64* words;
    Findings* findings;
    Sweep sweep;
};

extern "C" __global__ void sweep_words(const __grid_constant__ Launch launch) { sweep_share(launch.words, launch.findings, launch.sweep); }
