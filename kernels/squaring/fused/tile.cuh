// The FFTs that one block does: LINES interleaved lines, each of RADIX * 16 * (16 / LINES) points.
//
// The points form a box of RADIX slabs, each 16 by 16, and there is a pass along each of its edges:
//
//     pass    a thread holds                          threads
//     outer   one place of every slab, RADIX points   256, or fewer that take several rounds
//     middle  one column of a slab, 16 points         16 a slab
//     inner   one row of a slab, 16 points            16 a slab; 16 / LINES points of each line
//
// The way inward (outer, middle, inner) is a twisted transform that leaves its output in
// digit-reversed order. The way outward takes that order and is untwisted, so nothing is ever sorted.
// Only the outer pass has odd radices, and only it needs a barrier: a slab lies within one warp.
#pragma once
#include "squaring/fused/dft.cuh"

/// A kernel's twiddles, in the order of twiddles.cuh. W is a line's twist, and L its length.
struct Tables {
    const double2* lines;       // [line]: the outer pass's for W^(L / RADIX), then each W^(2^s)
    const Complex* middle_in;   // [twiddle][slab]
    const Complex* inner_in;    // [twiddle][thread]
    const double2* middle_out;  // [twiddle][place along the inner edge]
    const double2* outer_out;   // [twiddle][place within a line's share of a slab]
};

template <int RADIX, int LINES, int THREADS, bool HALVES> struct Tile {
    static constexpr int INNER = 16 / LINES;
    static constexpr int PLACES = 16 * INNER;  // of one line in one slab
    static constexpr int SLABS = (RADIX + 1) / 2 * 2;  // a spare one fills the last warp
    static constexpr int ROUNDS = THREADS >= 256 ? 1 : THREADS >= 128 ? 2 : THREADS >= 64 ? 4 : 8;
    static constexpr int LANES = 256 / ROUNDS;
    static constexpr int LINE_ENTRIES = Radix<RADIX>::TWIDDLES + Radix<INNER>::LEVELS + 4;
    static_assert(LINES == 2 || LINES == 4 || LINES == 8);
    static_assert(THREADS % 32 == 0 && THREADS >= 16 * SLABS);

    /// Shared memory holds the first row of every slab, then the second, and so on. One spare cell
    /// after each keeps all three views free of bank conflicts. More padding would cost L1 a step
    /// of its size, and L1 holds the loads that are in flight.
    static constexpr int ROW_CELLS = 16 * SLABS + 1;
    static constexpr int SHARED_BYTES = 16 * ROW_CELLS * (HALVES ? 8 : 16);

    DEVICE static bool in_outer_pass() { return THREADS == LANES || threadIdx.x < LANES; }
    DEVICE static bool in_slab() { return THREADS == 16 * SLABS || threadIdx.x < 16 * SLABS; }

    /// The line, counted within the block, that this thread holds in the outer and middle passes.
    DEVICE static int line() { return threadIdx.x % LINES; }

    /// The twiddles of the inner pass inward, for `line` of the matrix.
    DEVICE static Multiplied<INNER> inner_twiddles(const Tables& tables, int line) {
        return {line_powers(tables, line), tables.inner_in + threadIdx.x, 16 * SLABS};
    }

    /// Takes point `slab * PLACES + place` of this thread's line from `load(slab, place)`. Leaves
    /// output `s + RADIX * (r + 16 * k)` of line l in `v[k * LINES + l]` of thread `16 * s + r`.
    /// Line l has the twist of line `first_line + l * LINE_STEP` of the matrix.
    template <int LINE_STEP, bool CENTRED, class Load>
    DEVICE static void inward(Complex (&v)[16], const Tables& tables, int first_line, Load load) {
        const int own_line = first_line + line() * LINE_STEP;
        Complex outer[ROUNDS * RADIX];
        if (in_outer_pass()) {
            const Tabled<RADIX> twiddles(tables.lines + own_line * LINE_ENTRIES, 1);
            UNROLL for (int i = 0; i < ROUNDS * RADIX; i++) outer[i] = load(i % RADIX, place(i / RADIX));
            UNROLL for (int round = 0; round < ROUNDS; round++) dft<RADIX, 1, CENTRED>(outer + round * RADIX, twiddles);
        }
        const Multiplied<16> twiddles(line_powers(tables, own_line) + Radix<INNER>::LEVELS,
                                      tables.middle_in + min(threadIdx.x / 16, u32(SLABS - 1)), SLABS);
        exchange<Outer, Middle>(outer, v);
        if (!in_slab()) return;
        dft<16>(v, twiddles);
        exchange<Middle, Inner>(v, v);
        UNROLL for (int l = 0; l < LINES; l++) dft<INNER, LINES>(v + l, inner_twiddles(tables, first_line + l * LINE_STEP));
    }

    /// Takes inputs where `inward` leaves outputs, and gives outputs to `store(slab, place, value)`.
    template <class Store> DEVICE static void outward(Complex (&v)[16], const Tables& tables, Store store) {
        if (in_slab()) {
            UNROLL for (int l = 0; l < LINES; l++) dft<INNER, LINES>(v + l, Untwisted{});
            const Tabled<16> twiddles(tables.middle_out + threadIdx.x % 16 / LINES, INNER);
            exchange<Inner, Middle>(v, v);
            dft<16>(v, twiddles);
        }
        Complex outer[ROUNDS * RADIX];
        exchange<Middle, Outer>(v, outer);
        if (!in_outer_pass()) return;
        UNROLL for (int round = 0; round < ROUNDS; round++) {
            dft<RADIX>(outer + round * RADIX, Tabled<RADIX>(tables.outer_out + place(round), PLACES));
            UNROLL for (int slab = 0; slab < RADIX; slab++) store(slab, place(round), outer[round * RADIX + slab]);
        }
    }

private:
    DEVICE static int place(int round) { return threadIdx.x / LINES + round * (LANES / LINES); }

    DEVICE static const Complex* line_powers(const Tables& tables, int line) {
        return tables.lines + line * LINE_ENTRIES + Radix<RADIX>::TWIDDLES;
    }

    // Each pass's view of shared memory: how many points a thread holds, and the cell of point i.
    struct Outer {
        static constexpr int POINTS = ROUNDS * RADIX;
        static constexpr bool SPANS_WARPS = true;
        DEVICE static int cell(int i) {
            return (threadIdx.x / 16 + i / RADIX * (LANES / 16)) * ROW_CELLS + i % RADIX * 16 + threadIdx.x % 16;
        }
    };
    struct Middle {
        static constexpr int POINTS = 16;
        static constexpr bool SPANS_WARPS = false;
        DEVICE static int cell(int i) { return i * ROW_CELLS + threadIdx.x; }
    };
    struct Inner {
        static constexpr int POINTS = 16;
        static constexpr bool SPANS_WARPS = false;
        DEVICE static int cell(int i) { return threadIdx.x % 16 * ROW_CELLS + threadIdx.x / 16 * 16 + i; }
    };

    template <class From, class To> DEVICE static void barrier() {
        if constexpr (From::SPANS_WARPS || To::SPANS_WARPS) __syncthreads();
        else __syncwarp();
    }

    /// A thread writes only the cells that it last read, so no barrier is needed before this.
    template <class From, class To, class Cell, class Get, class Put> DEVICE static void move(Get get, Put put) {
        Cell* cells = static_cast<Cell*>(shared_memory());
        if (From::SPANS_WARPS ? in_outer_pass() : in_slab()) {
            UNROLL for (int i = 0; i < From::POINTS; i++) cells[From::cell(i)] = get(i);
        }
        barrier<From, To>();  // the writes above, before the reads below
        if (To::SPANS_WARPS ? in_outer_pass() : in_slab()) {
            UNROLL for (int i = 0; i < To::POINTS; i++) put(i) = cells[To::cell(i)];
        }
    }

    template <class From, class To> DEVICE static void exchange(const Complex* from, Complex* to) {
        if constexpr (HALVES) {
            move<From, To, double>([&](int i) { return from[i].x; }, [&](int i) -> double& { return to[i].x; });
            barrier<From, To>();  // the real halves have been read, before the imaginary ones replace them
            move<From, To, double>([&](int i) { return from[i].y; }, [&](int i) -> double& { return to[i].y; });
        } else {
            move<From, To, Complex>([&](int i) { return from[i]; }, [&](int i) -> Complex& { return to[i]; });
        }
    }
};
