// The columns kernel: a block finishes the inverse FFT of one group of columns, carries its words,
// and begins the next forward FFT. Its two halves alone begin and end a run of iterations.
#pragma once
#include "squaring/fused/carry.cuh"

struct Columns {
    Weights weights;
    Complex* matrix;
    i32* words;
    const Subtrahend* subtrahends;  // [iteration]
    Status* status;
    Mailboxes mailboxes;
    Tables tables;
};

/// Where a thread's points are. The upper half of the slabs holds the rows -k, in falling order of k.
struct ColumnPoints {
    static constexpr int PLACES = ColumnTile::PLACES, HALF = COLUMN_RADIX / 2;
    static constexpr bool CENTRED = true;
    Complex* matrix;
    u32 group;

    DEVICE int twist(int line) const { return group * GROUP_WIDTH + line; }

    /// The lowest pair of the slab, which stands for all of them in the choice of what L2 keeps.
    DEVICE static int first_pair(int slab) { return PLACES * (slab < HALF ? slab : COLUMN_RADIX - 1 - slab); }

    DEVICE Complex* at(int slab, int place) const {
        const u32 column = group * GROUP_WIDTH + ColumnTile::line();
        const u32 in_slab = slab < HALF ? point_index(place, 0, column) : point_index(PLACES - place, 1, column);
        return matrix + in_slab + point_index(first_pair(slab), 0, 0);
    }

    DEVICE Complex load(int slab, int place) const { return load_point(at(slab, place), first_pair(slab)); }

    DEVICE void store(int slab, int place, Complex value) const {
        store_point(at(slab, place), first_pair(slab), value);
    }
};

/// Takes a group, transforms it back and carries it. Then goes on, or else writes its words.
template <Ways WAYS> DEVICE void carry_next_group(const Columns& columns) {
    // Every block has its ticket before the next launch is admitted, so launches never mix tickets.
    const Ticket ticket = take_ticket(columns.status);
    if (EARLY_ADMISSION) admit_next_kernel();
    await_previous_kernel();
    const ColumnPoints points{columns.matrix, ticket.group};
    ColumnTile::transform<WAYS>(columns.tables, points, [&](Complex (&v)[16], u32 seat) {
        Words words(columns.weights, ticket.group, seat);
        words.carry(v, Mail(columns.mailboxes, ticket, seat), columns.subtrahends[ticket.iteration], columns.status);
        WAYS & OUTWARD ? words.weigh(v) : words.write(columns.words);
    });
}

DEVICE void words_to_columns(const Columns& columns) {
    const ColumnPoints points{columns.matrix, blockIdx.x};
    ColumnTile::transform<OUTWARD>(columns.tables, points, [&](Complex (&v)[16], u32 seat) {
        Mail::reset(columns.mailboxes, blockIdx.x, seat);
        Words words(columns.weights, blockIdx.x, seat);
        words.read(columns.words);
        words.weigh(v);
    });
}
