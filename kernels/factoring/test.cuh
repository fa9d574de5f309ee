// Testing what a sieve has left of a segment. Each warp takes its share of the bitmap, gathers the
// survivors in a queue, and tests them in full rounds, so that no thread idles on a cleared bit.
#pragma once
#include "factoring/checksum.cuh"
#include "factoring/launch.cuh"

/// The candidates that a thread tests at once, to hide the latency of its multiplications.
constexpr u32 WAYS = 2, ROUND = 32 * WAYS;

constexpr u32 SHARE_WORDS = SEGMENT_WORDS / WARPS;

/// A warp's survivors, as indices within its share: less than a round, and then 32 words' worth.
struct Queue {
    u32 length;
    unsigned short indices[ROUND + 32 * 32];
};

/// Tests the candidates `first + indices[i]` for i below `count`, and returns how many this thread took.
DEVICE u32 test_round(const Launch& launch, u32 piece_number, u32 first, const unsigned short* indices, u32 count, u64& checksum) {
    const Piece& piece = launch.pieces[piece_number];
    u32 index[WAYS];
    Modulus modulus[WAYS];
    Power x[WAYS];
    UNROLL for (u32 way = 0; way < WAYS; way++) {
        index[way] = first + indices[min(threadIdx.x % 32 + 32 * way, count - 1)];
        modulus[way] = modulus_at(piece.first, launch.step, index[way], launch.grid_bits);
        x[way] = first_power(launch.start, modulus[way]);
    }
    for (u32 ladder = launch.ladder; ladder != 1u << 31; ladder <<= 1) {
        if (ladder >> 31) {
            UNROLL for (u32 way = 0; way < WAYS; way++) x[way] = square(x[way], 1, modulus[way]);
        } else {
            UNROLL for (u32 way = 0; way < WAYS; way++) x[way] = square(x[way], 0, modulus[way]);
        }
    }

    u32 tested = 0;
    UNROLL for (u32 way = 0; way < WAYS; way++) {
        if (threadIdx.x % 32 + 32 * way >= count) break;
        tested++;
        if constexpr (CHECKSUM) checksum += res64(x[way], modulus[way]);
        if (may_be_one(x[way], modulus[way]) || (index[way] & piece.sample_mask) == piece.sample_key) {
            const u32 slot = atomicAdd(&launch.tally->records, 1);
            if (slot < MOST_RECORDS) launch.records[slot] = {x[way], piece_number, index[way]};
        }
    }
    return tested;
}

DEVICE void test_segment(const u32* bitmap, Queue* queues, const Launch& launch, Segment segment) {
    const u32 warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    const u32 first = segment.first + 32 * SHARE_WORDS * warp, length = launch.pieces[segment.piece].length;
    const u32 share_bits = first < length ? min(length - first, 32 * SHARE_WORDS) : 0;
    Queue& queue = queues[warp];
    u32 waiting = 0, tested = 0;
    u64 checksum = 0;
    for (u32 gathered = 0; gathered < share_bits; gathered += 32 * 32) {
        if (lane == 0) queue.length = waiting;
        __syncwarp();  // the last round's reads and the new length, before the queue grows
        const u32 own = gathered + 32 * lane;
        u32 word = own < share_bits ? bitmap[SHARE_WORDS * warp + own / 32] & ~__funnelshift_lc(0, ~0u, share_bits - own) : 0;
        for (u32 slot = atomicAdd(&queue.length, __popc(word)); word; word &= word - 1) {
            queue.indices[slot++] = own + __ffs(word) - 1;
        }
        __syncwarp();  // the indices, before they are tested
        waiting = queue.length;
        __syncwarp();  // all have read the length, before it is replaced

        const u32 least = gathered + 32 * 32 < share_bits ? ROUND : 1;
        while (waiting >= least) {
            const u32 count = min(waiting, ROUND);
            waiting -= count;
            tested += test_round(launch, segment.piece, first, queue.indices + waiting, count, checksum);
        }
    }
    if (tested == 0) return;
    atomicAdd(&launch.tally->tested[segment.piece], tested);
    if constexpr (CHECKSUM) atomicAdd(&launch.tally->checksums[segment.piece], checksum);
    if (segment.number_in_batch(launch) == launch.audited_segment) atomicAdd(&launch.tally->audited, tested);
}
