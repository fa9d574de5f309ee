// One sweep of a memory test: it compares each word with one pattern, and replaces it with another.
#include "common/platform.cuh"

/// The loads that a thread has under way, which is enough to saturate the memory.
constexpr u32 WAYS = 4;

struct Pattern {
    u64 bits;   // rotated by the word's number
    u64 noise;  // all ones to mix in a hash of that number, so that no two words are alike
    u64 seed;
};

struct BadWord {
    u64 number, expected, found;
};

struct Findings {
    u32 blocks;     // that have ended, so that a launch which did nothing cannot pass
    u32 bad_words;  // counts on past the list's end
    BadWord listed[MOST_LISTED];
};

struct Sweep {
    u64* words;
    Findings* findings;
    u64 first_number, count;
    Pattern before, after;
    u32 checks, writes;
};

/// The hash is one to one, and short enough that the memory sets the speed.
DEVICE u64 word_of(Pattern pattern, u64 number) {
    u64 hash = (pattern.seed + number) * 0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 32) * 0xbf58476d1ce4e5b9;
    const u32 turn = number % 64;
    return (pattern.bits << turn | pattern.bits >> (64 - turn) % 64) ^ ((hash ^ hash >> 32) & pattern.noise);
}

DEVICE void check(Findings& findings, BadWord word) {
    // The count stops well short of wrapping round, however much of the memory is bad.
    if (word.found == word.expected || load_relaxed(&findings.bad_words) >= MOST_COUNTED) return;
    const u32 slot = atomicAdd(&findings.bad_words, 1u);
    if (slot < MOST_LISTED) findings.listed[slot] = word;
}

extern "C" __global__ void sweep_words(const __grid_constant__ Sweep sweep) {
    const u64 stride = gridDim.x * blockDim.x;
    for (u64 first = thread_in_grid(); first < sweep.count; first += WAYS * stride) {
        u64 found[WAYS] = {};
        UNROLL for (u32 way = 0; way < WAYS; way++) {
            const u64 at = first + way * stride;
            if (sweep.checks && at < sweep.count) found[way] = __ldcg(sweep.words + at);
        }
        UNROLL for (u32 way = 0; way < WAYS; way++) {
            const u64 at = first + way * stride, number = sweep.first_number + at;
            if (at >= sweep.count) break;
            if (sweep.checks) check(*sweep.findings, {number, word_of(sweep.before, number), found[way]});
            if (sweep.writes) __stcg(sweep.words + at, word_of(sweep.after, number));
        }
    }
    if (threadIdx.x == 0) atomicAdd(&sweep.findings->blocks, 1u);
}
