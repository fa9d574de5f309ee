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

DEVICE void square_row_pair(const Rows& rows) {
    const int pair = blockIdx.x, line = RowTile::line();
    // A row that is its own mirror is read as both lines, and written from one.
    const int side = pair == 0 ? 0 : pair == ROWS / 2 ? 1 : line;
    auto point = [&](int slab, int place) {
        return rows.matrix + point_index(pair, side, place) + slab * point_index(0, 0, RowTile::PLACES);
    };

    if (EARLY_ADMISSION) admit_next_kernel();
    await_previous_kernel();
    Complex v[16];
    RowTile::inward<0, false>(v, rows.tables, pair, [&](int slab, int place) {
        return conjugate_if(load_point(point(slab, place), pair), line);
    });

    if (RowTile::in_slab()) {
        // The last level's twiddles are the roots for k = 0 and 1, and each further 2 is a quarter turn.
        const Multiplied<8> twiddles = RowTile::inner_twiddles(rows.tables, pair);
        Complex roots[2] = {twiddles.w[2], twiddles.w[3]};
        UNROLL for (int k = 0; k < 8; k++) {
            square_tied_points(v[2 * k], v[2 * k + 1], roots[k % 2]);
            roots[k % 2] = quarter_turn(roots[k % 2]);
        }
    }

    RowTile::outward(v, rows.tables, [&](int slab, int place, Complex value) {
        if (line == side) store_point(point(slab, place), pair, conjugate_if(value, line));
    });
}
