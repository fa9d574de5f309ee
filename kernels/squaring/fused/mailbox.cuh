// How a block hands its carries to the block with the next group of columns, within one launch.
//
// Order. Blocks take their groups by ticket, so the block that another waits for has always started,
// and it posts before it waits. Group 0 alone waits for a later one, the last, and so the device must
// hold two blocks at once. If slabs take turns it must hold three, since group 1 then waits for
// group 0's second turn. Every wait is bounded, and one that ends unanswered is reported.
//
// Freshness. A letter is one word, with the iteration's parity in its lowest bit. Each slot is written
// exactly once an iteration, so a letter with the right parity is this iteration's, with no fence.
//
// Width. The other 31 bits hold the carry. When one of a thread's carries is too wide for them, all
// travel as parcels, and their letters only say so. That is rare, so parcels take no room in the cache.
#pragma once
#include "squaring/fused/matrix.cuh"
#include "squaring/words.cuh"

struct Mailboxes {
    u32* letters;  // [group][run][seat]
    i64* parcels;  // likewise
};

/// A block's share of the work of one launch.
struct Ticket {
    u32 iteration, group;
};

DEVICE Ticket take_ticket(Status* status) {
    u32* number = static_cast<u32*>(shared_memory()) + ColumnTile::SHARED_BYTES / sizeof(u32);
    if (threadIdx.x == 0) *number = atomicAdd(&status->counter, 1);
    __syncthreads();  // thread 0's ticket, before all read it
    return {*number / GROUPS, *number % GROUPS};
}

class Mail {
    static constexpr int RUNS = ColumnTile::INNER, SEATS = ColumnTile::SEATS;
    static constexpr i32 WIDEST = (1 << 30) - 1, SEE_PARCEL = -WIDEST - 1;

    /// A poll takes about a microsecond, and no launch takes seconds. Counting polls, not time,
    /// keeps a block that the driver has suspended from giving up.
    static constexpr u32 MOST_POLLS = 1 << 22;

    const Mailboxes& boxes;
    const Ticket ticket;
    const u32 seat;

    DEVICE i32 own_slot(u32 group) const { return group * ROWS + seat; }

    /// The words before a run are in the same row of the previous group, or end the previous row.
    /// Seat 16 * s + r holds the rows s + COLUMN_RADIX * (r + 16 * run).
    DEVICE i32 sender_slot() const {
        if (ticket.group > 0) return own_slot(ticket.group - 1);
        return own_slot(GROUPS - 1) + (seat >= 16 ? -16 : seat > 0 ? SEATS - 17 : -1);
    }

    /// Where the slot of `run` is, from the sender's first. Row 0 follows the last row.
    DEVICE i32 sender_offset(int run) const {
        return run == 0 && ticket.group == 0 && seat == 0 ? ROWS : run * SEATS;
    }

public:
    DEVICE Mail(const Mailboxes& boxes, Ticket ticket, u32 seat) : boxes(boxes), ticket(ticket), seat(seat) {}

    /// Leaves a seat's slots as an odd iteration would, ready for iteration 0.
    DEVICE static void reset(const Mailboxes& boxes, u32 group, u32 seat) {
        UNROLL for (int run = 0; run < RUNS; run++) boxes.letters[group * ROWS + seat + run * SEATS] = 1;
    }

    DEVICE void post(const i64 (&carries)[RUNS]) const {
        bool wide = false;
        UNROLL for (int run = 0; run < RUNS; run++) wide |= u64(carries[run] + WIDEST) > 2 * WIDEST;
        const i32 slot = own_slot(ticket.group);
        if (wide) {
            UNROLL for (int run = 0; run < RUNS; run++) __stcg(boxes.parcels + slot + run * SEATS, carries[run]);
            __threadfence();  // the parcels, before the letters that announce them
        }
        UNROLL for (int run = 0; run < RUNS; run++) {
            const u32 content = wide ? SEE_PARCEL : carries[run];
            store_relaxed(boxes.letters + slot + run * SEATS, 2 * content + ticket.iteration % 2);
        }
    }

    DEVICE void collect(i64 (&carries)[RUNS], Status* status) const {
        const i32 slot = sender_slot();
        for (u32 polls = 1;; polls++) {
            u32 stale = 0;
            UNROLL for (int run = 0; run < RUNS; run++) {
                const u32 letter = load_relaxed(boxes.letters + slot + sender_offset(run));
                stale |= letter ^ ticket.iteration;
                carries[run] = i32(letter) >> 1;
            }
            if (stale % 2 == 0) break;
            if (polls == MOST_POLLS) store_relaxed(&status->stalled, 1);
            if (polls % 256 == 0 && load_relaxed(&status->stalled)) break;
            __nanosleep(20);
        }
        if (carries[0] == SEE_PARCEL) {
            __threadfence();  // the letters, before the parcels that they announce
            UNROLL for (int run = 0; run < RUNS; run++) {
                carries[run] = __ldcg(boxes.parcels + slot + sender_offset(run));
            }
        }
    }
};
