// The FFTs that one block does: LINES interleaved lines, each of RADIX * 16 * (16 / LINES) points.
//
// The points form a box of RADIX slabs, each 16 by 16, and there is a pass along each of its edges:
//
//     pass    a thread holds                          threads
//     outer   one place of every slab, RADIX points   256, or fewer that take several rounds
//     middle  one column of a slab, 16 points         one in each of a slab's 16 seats
//     inner   one row of a slab, 16 points            the same; 16 / LINES points of each line
//
// The way inward (outer, middle, inner) is a twisted transform that leaves its output in
// digit-reversed order. The way outward takes that order and is untwisted, so nothing is ever sorted.
// Only the outer pass has odd radices, and only it needs a barrier: a slab lies within one warp.
// So a block can also have fewer threads than seats, and its warps then take the slabs in turns.
#pragma once
#include "squaring/fused/dft.cuh"

/// A kernel's twiddles, in the order of twiddles.cuh. W is a line's twist, and L its length.
struct Tables {
    const double2* lines;       // [line]: the outer pass's for W^(L / RADIX), then each W^(2^s)
    const Complex* middle_in;   // [twiddle][slab]
    const Complex* inner_in;    // [twiddle][seat]
    const double2* middle_out;  // [twiddle][place along the inner edge]
    const double2* outer_out;   // [twiddle][place within a line's share of a slab]
};

/// Which ways a block goes: from memory to the threads' work, and from there back to memory.
enum Ways { INWARD = 1, OUTWARD = 2, BOTH_WAYS = 3 };

template <int RADIX, int LINES, int THREADS, bool HALVES> struct Tile {
    static constexpr int INNER = 16 / LINES;
    static constexpr int PLACES = 16 * INNER;  // of one line in one slab
    static constexpr int SLABS = (RADIX + 1) / 2 * 2;  // a spare one fills the last warp
    static constexpr int SEATS = 16 * SLABS;
    static constexpr int TURNS = (SEATS + THREADS - 1) / THREADS;
    static constexpr int ROUNDS = THREADS >= 256 ? 1 : THREADS >= 128 ? 2 : THREADS >= 64 ? 4 : 8;
    static constexpr int LANES = 256 / ROUNDS;
    static constexpr int LINE_ENTRIES = Radix<RADIX>::TWIDDLES + Radix<INNER>::LEVELS + 4;
    static_assert(LINES == 2 || LINES == 4 || LINES == 8);
    static_assert(THREADS % 32 == 0 && TURNS <= 2);
    static_assert(TURNS == 1 || !HALVES, "a slab waits for its turn in shared memory");

    /// Shared memory holds the first row of every slab, then the second, and so on. One spare cell
    /// after each keeps all three views free of bank conflicts. More padding would cost L1 a step
    /// of its size, and L1 holds the loads that are in flight.
    static constexpr int ROW_CELLS = SEATS + 1;
    static constexpr int SHARED_BYTES = 16 * ROW_CELLS * (HALVES ? 8 : 16);

    /// The line, counted within the block, that this thread holds in the outer and middle passes.
    DEVICE static int line() { return threadIdx.x % LINES; }

    /// The twiddles of the inner pass inward, for `line` of the matrix.
    DEVICE static Multiplied<INNER> inner_twiddles(const Tables& tables, int line, u32 seat) {
        return {line_powers(tables, line), tables.inner_in + seat, SEATS};
    }

    /// Goes inward from `points.load(slab, place)`, which is point `slab * PLACES + place` of this
    /// thread's line. Then calls `work(v, seat)`, where `v[k * LINES + l]` of seat `16 * s + r` is output
    /// `s + RADIX * (r + 16 * k)` of line l. Goes outward from what that leaves, to `points.store`.
    ///
    /// Line l has the twist of line `points.twist(l)` of the matrix.
    template <Ways WAYS, class Points, class Work>
    DEVICE static void transform(const Tables& tables, const Points& points, Work work) {
        Complex outer[ROUNDS * RADIX], v[16];
        u32 seat = threadIdx.x;
        if (WAYS & INWARD && in_outer_pass()) outer_inward(outer, tables, points);
        Multiplied<16> twiddles = middle_twiddles(tables, points.twist(line()), seat);
        if (WAYS & INWARD) exchange<Outer, Middle>(outer, v, seat);
        if (is_seated()) {
            NO_UNROLL for (int turn = 1;; turn++) {
                if (WAYS & INWARD) slab_inward(v, tables, points, twiddles, seat);
                work(v, seat);
                if (WAYS & OUTWARD) slab_outward(v, tables, seat);
                if (turn == TURNS || (SEATS % THREADS && seat + THREADS >= SEATS)) break;
                twiddles = middle_twiddles(tables, points.twist(line()), seat + THREADS);
                change_seat<WAYS>(v, seat);
            }
        }
        if (!(WAYS & OUTWARD)) return;
        exchange<Middle, Outer>(v, outer, seat);
        if (in_outer_pass()) outer_outward(outer, tables, points);
    }

private:
    DEVICE static bool in_outer_pass() { return THREADS == LANES || threadIdx.x < LANES; }
    DEVICE static bool is_seated() { return THREADS <= SEATS || threadIdx.x < SEATS; }
    DEVICE static int place(int round) { return threadIdx.x / LINES + round * (LANES / LINES); }

    DEVICE static const Complex* line_powers(const Tables& tables, int line) {
        return tables.lines + line * LINE_ENTRIES + Radix<RADIX>::TWIDDLES;
    }

    DEVICE static Multiplied<16> middle_twiddles(const Tables& tables, int line, u32 seat) {
        const u32 slab = min(seat / 16, u32(SLABS - 1));
        return {line_powers(tables, line) + Radix<INNER>::LEVELS, tables.middle_in + slab, SLABS};
    }

    template <class Points>
    DEVICE static void outer_inward(Complex* outer, const Tables& tables, const Points& points) {
        const Tabled<RADIX> twiddles(tables.lines + points.twist(line()) * LINE_ENTRIES, 1);
        UNROLL for (int i = 0; i < ROUNDS * RADIX; i++) outer[i] = points.load(i % RADIX, place(i / RADIX));
        UNROLL for (int round = 0; round < ROUNDS; round++) {
            dft<RADIX, 1, Points::CENTRED>(outer + round * RADIX, twiddles);
        }
    }

    template <class Points>
    DEVICE static void slab_inward(Complex* v, const Tables& tables, const Points& points,
                                   const Multiplied<16>& twiddles, u32 seat) {
        dft<16>(v, twiddles);
        exchange<Middle, Inner>(v, v, seat);
        UNROLL for (int l = 0; l < LINES; l++) dft<INNER, LINES>(v + l, inner_twiddles(tables, points.twist(l), seat));
    }

    DEVICE static void slab_outward(Complex* v, const Tables& tables, u32 seat) {
        UNROLL for (int l = 0; l < LINES; l++) dft<INNER, LINES>(v + l, Untwisted{});
        const Tabled<16> twiddles(tables.middle_out + seat % 16 / LINES, INNER);
        exchange<Inner, Middle>(v, v, seat);
        dft<16>(v, twiddles);
    }

    template <class Points>
    DEVICE static void outer_outward(Complex* outer, const Tables& tables, const Points& points) {
        UNROLL for (int round = 0; round < ROUNDS; round++) {
            dft<RADIX>(outer + round * RADIX, Tabled<RADIX>(tables.outer_out + place(round), PLACES));
            UNROLL for (int slab = 0; slab < RADIX; slab++) {
                points.store(slab, place(round), outer[round * RADIX + slab]);
            }
        }
    }

    // Each pass's view of shared memory: how many points a thread holds, and the cell of point i.
    struct Outer {
        static constexpr int POINTS = ROUNDS * RADIX;
        static constexpr bool SPANS_WARPS = true;
        DEVICE static int cell(int i, u32) {
            return (threadIdx.x / 16 + i / RADIX * (LANES / 16)) * ROW_CELLS + i % RADIX * 16 + threadIdx.x % 16;
        }
    };
    struct Middle {
        static constexpr int POINTS = 16;
        static constexpr bool SPANS_WARPS = false;
        DEVICE static int cell(int i, u32 seat) { return i * ROW_CELLS + seat; }
    };
    struct Inner {
        static constexpr int POINTS = 16;
        static constexpr bool SPANS_WARPS = false;
        DEVICE static int cell(int i, u32 seat) { return seat % 16 * ROW_CELLS + seat / 16 * 16 + i; }
    };

    template <class From, class To> DEVICE static void barrier() {
        if constexpr (From::SPANS_WARPS || To::SPANS_WARPS) __syncthreads();
        else __syncwarp();
    }

    /// A thread writes only the cells that it last read, so no barrier is needed before this.
    template <class From, class To, class Cell, class Get, class Put>
    DEVICE static void move(Get get, Put put, u32 seat) {
        Cell* cells = static_cast<Cell*>(shared_memory());
        if (From::SPANS_WARPS ? in_outer_pass() : is_seated()) {
            UNROLL for (int i = 0; i < From::POINTS; i++) cells[From::cell(i, seat)] = get(i);
        }
        barrier<From, To>();  // the writes above, before the reads below
        if (To::SPANS_WARPS ? in_outer_pass() : is_seated()) {
            UNROLL for (int i = 0; i < To::POINTS; i++) put(i) = cells[To::cell(i, seat)];
        }
    }

    template <class From, class To> DEVICE static void exchange(const Complex* from, Complex* to, u32 seat) {
        if constexpr (HALVES) {
            move<From, To, double>([&](int i) { return from[i].x; }, [&](int i) -> double& { return to[i].x; }, seat);
            barrier<From, To>();  // the real halves have been read, before the imaginary ones replace them
            move<From, To, double>([&](int i) { return from[i].y; }, [&](int i) -> double& { return to[i].y; }, seat);
        } else {
            move<From, To, Complex>([&](int i) { return from[i]; }, [&](int i) -> Complex& { return to[i]; }, seat);
        }
    }

    /// Leaves `v` for the outer pass outward, and takes what the one inward left at the next seat.
    template <Ways WAYS> DEVICE static void change_seat(Complex* v, u32& seat) {
        Complex* cells = static_cast<Complex*>(shared_memory());
        UNROLL for (int i = 0; i < 16 && WAYS & OUTWARD; i++) cells[Middle::cell(i, seat)] = v[i];
        seat += THREADS;
        UNROLL for (int i = 0; i < 16 && WAYS & INWARD; i++) v[i] = cells[Middle::cell(i, seat)];
    }
};
