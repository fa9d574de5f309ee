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
    Complex* matrix;
    u32 group;

    /// The lowest pair of the slab, which stands for all of them in the choice of what L2 keeps.
    DEVICE static int first_pair(int slab) { return PLACES * (slab < HALF ? slab : COLUMN_RADIX - 1 - slab); }

    DEVICE Complex* at(int slab, int place) const {
        const u32 column = group * GROUP_WIDTH + ColumnTile::line();
        const u32 in_slab = slab < HALF ? point_index(place, 0, column) : point_index(PLACES - place, 1, column);
        return matrix + in_slab + point_index(first_pair(slab), 0, 0);
    }

    DEVICE Complex operator()(int slab, int place) const { return load_point(at(slab, place), first_pair(slab)); }

    DEVICE void operator()(int slab, int place, Complex value) const {
        store_point(at(slab, place), first_pair(slab), value);
    }
};

/// Takes a group, transforms it back and carries it. Then calls `use(words)` in the threads that
/// hold words, and returns the group.
template <class Use> DEVICE u32 carry_next_group(Complex (&v)[16], const Columns& columns, Use use) {
    // Every block has its ticket before the next launch is admitted, so launches never mix tickets.
    const Ticket ticket = take_ticket(columns.status);
    if (EARLY_ADMISSION) admit_next_kernel();
    await_previous_kernel();
    ColumnTile::inward<1, true>(v, columns.tables, ticket.group * GROUP_WIDTH, ColumnPoints{columns.matrix, ticket.group});
    if (ColumnTile::in_slab()) {
        Words words(columns.weights, ticket.group);
        words.carry(v, Mail(columns.mailboxes, ticket), columns.subtrahends[ticket.iteration], columns.status);
        use(words);
    }
    return ticket.group;
}

DEVICE void words_to_columns(const Columns& columns) {
    Complex v[16];
    if (ColumnTile::in_slab()) {
        Mail::reset(columns.mailboxes, blockIdx.x);
        Words words(columns.weights, blockIdx.x);
        words.read(columns.words);
        words.weigh(v);
    }
    ColumnTile::outward(v, columns.tables, ColumnPoints{columns.matrix, blockIdx.x});
}

DEVICE void columns_to_columns(const Columns& columns) {
    Complex v[16];
    const u32 group = carry_next_group(v, columns, [&](const Words& words) { words.weigh(v); });
    ColumnTile::outward(v, columns.tables, ColumnPoints{columns.matrix, group});
}

DEVICE void columns_to_words(const Columns& columns) {
    Complex v[16];
    carry_next_group(v, columns, [&](const Words& words) { words.write(columns.words); });
}
