// The rows kernel: a block finishes the forward FFT of one pair of rows, squares it point by point,
// and begins the inverse FFT.
//
// Real words packed as complex points tie point k of the spectrum to point -k. Conjugating row -k
// lets it share the twiddles of row k, and brings the tied points to the same thread.
#pragma once
#include "squaring/fused/matrix.cuh"

struct Rows {
    Complex* matrix;
    Tables tables;
};

DEVICE Complex conjugate_if(Complex a, u32 flag) {
    return {a.x, __hiloint2double(__double2hiint(a.y) ^ flag << 31, __double2loint(a.y))};
}

/// The conjugate of a^2 - e.
DEVICE Complex conjugate_of_square_less(Complex a, Complex e) {
    return {fma(a.x, a.x, fma(-a.y, a.y, -e.x)), fma(-(a.x + a.x), a.y, e.y)};
}

/// With a = Z[k], b the conjugate of Z[-k], and `root` the k-th root of unity of the whole transform,
/// squaring the real signal turns each of a and b into its square less (1 + root) (a - b)^2 / 4.
/// They are left conjugated, for the inverse.
DEVICE void square_tied_points(Complex& a, Complex& b, Complex root) {
    const Complex d = a - b;
    const Complex e = Complex{fma(root.x, 0.25, 0.25), root.y * 0.25} *
                      Complex{fma(d.x, d.x, -d.y * d.y), (d.x + d.x) * d.y};
    a = conjugate_of_square_less(a, e);
    b = conjugate_of_square_less(b, e);
}

/// A block's pair of rows. A row that is its own mirror is read as both lines, and what the second
/// makes of it goes to the pair's unused side.
struct RowPoints {
    static constexpr bool CENTRED = false;
    const Rows& rows;
    const int pair = blockIdx.x, line = RowTile::line();

    DEVICE int twist(int) const { return pair; }

    DEVICE Complex* at(int side, int slab, int place) const {
        return rows.matrix + point_index(pair, side, place) + slab * point_index(0, 0, RowTile::PLACES);
    }

    DEVICE Complex load(int slab, int place) const {
        const int side = (line & (pair != 0)) | (pair == ROWS / 2);
        return conjugate_if(load_point(at(side, slab, place), pair), line);
    }

    DEVICE void store(int slab, int place, Complex value) const {
        store_point(at(line, slab, place), pair, conjugate_if(value, line));
    }

    /// Calls `use(i, root)` for each `v[i]` and `v[i + 1]` that are tied.
    template <class Use> DEVICE void each_tie(u32 seat, Use use) const {
        // The last level's twiddles are the roots for k = 0 and 1, and each further 2 is a quarter turn.
        const Multiplied<8> twiddles = RowTile::inner_twiddles(rows.tables, pair, seat);
        Complex roots[2] = {twiddles.w[2], twiddles.w[3]};
        UNROLL for (int k = 0; k < 8; k++) {
            use(2 * k, roots[k % 2]);
            roots[k % 2] = quarter_turn(roots[k % 2]);
        }
    }
};

DEVICE void square_row_pair(const Rows& rows) {
    const RowPoints points{rows};
    if (EARLY_ADMISSION) admit_next_kernel();
    await_previous_kernel();
    RowTile::transform<BOTH_WAYS>(rows.tables, points, [&](Complex (&v)[16], u32 seat) {
        points.each_tie(seat, [&](int i, Complex root) { square_tied_points(v[i], v[i + 1], root); });
    });
}
