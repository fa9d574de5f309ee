// Copies a residue's words within the device, two to a thread.
#include "common/platform.cuh"

struct Copy {
    const u64* from;
    u64* to;
    u64 pairs;
};

extern "C" __global__ void copy_words(const __grid_constant__ Copy copy) {
    const u32 pair = thread_in_grid();
    if (pair < copy.pairs) copy.to[pair] = copy.from[pair];
}
