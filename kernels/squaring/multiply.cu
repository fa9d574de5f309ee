// Multiplying, on the matrix of fused.cu and with its defines. The product of two residues is
//
//     columns_begin, rows_keep for one; then columns_begin, rows_multiply, columns_end for the other.
//
// These kernels run once in a thousand iterations, so they overlap with no other.
#include "squaring/fused/rows.cuh"

struct Product {
    Rows rows;
    Complex* spectrum;  // of the first factor, as the threads hold it: [pair][point][thread]
};

/// A block's pair of rows, which it reads and writes as `square_row_pair` does.
struct RowPair {
    const Product& product;
    const int pair = blockIdx.x, line = RowTile::line();
    const int side = pair == 0 ? 0 : pair == ROWS / 2 ? 1 : line;

    DEVICE Complex* point(int slab, int place) const {
        return product.rows.matrix + point_index(pair, side, place) + slab * point_index(0, 0, RowTile::PLACES);
    }

    DEVICE Complex* kept(int i) const { return product.spectrum + (pair * 16 + i) * 16 * RowTile::SLABS + threadIdx.x; }

    DEVICE void forward(Complex (&v)[16]) const {
        RowTile::inward<0, false>(v, product.rows.tables, pair, [&](int slab, int place) {
            return conjugate_if(load_point(point(slab, place), pair), line);
        });
    }

    DEVICE void inverse(Complex (&v)[16]) const {
        RowTile::outward(v, product.rows.tables, [&](int slab, int place, Complex value) {
            if (line == side) store_point(point(slab, place), pair, conjugate_if(value, line));
        });
    }
};

/// As `square_tied_points`, with c and d for the other factor's a and b: they become a c and b d,
/// each less (1 + root) (a - b) (c - d) / 4.
DEVICE void multiply_tied_points(Complex& a, Complex& b, Complex c, Complex d, Complex root) {
    const Complex e = Complex{fma(root.x, 0.25, 0.25), root.y * 0.25} * ((a - b) * (c - d));
    a = conjugate(a * c - e);
    b = conjugate(b * d - e);
}

extern "C" __global__ void __launch_bounds__(ROW_THREADS, 1) rows_keep(const __grid_constant__ Product product) {
    const RowPair rows{product};
    Complex v[16];
    rows.forward(v);
    if (!RowTile::in_slab()) return;
    UNROLL for (int i = 0; i < 16; i++) __stcg(rows.kept(i), v[i]);
}

extern "C" __global__ void __launch_bounds__(ROW_THREADS, 1) rows_multiply(const __grid_constant__ Product product) {
    const RowPair rows{product};
    Complex v[16];
    rows.forward(v);
    if (RowTile::in_slab()) {
        const Multiplied<8> twiddles = RowTile::inner_twiddles(product.rows.tables, rows.pair);
        Complex roots[2] = {twiddles.w[2], twiddles.w[3]};
        UNROLL for (int k = 0; k < 8; k++) {
            const Complex c = __ldcg(rows.kept(2 * k)), d = __ldcg(rows.kept(2 * k + 1));
            multiply_tied_points(v[2 * k], v[2 * k + 1], c, d, roots[k % 2]);
            roots[k % 2] = quarter_turn(roots[k % 2]);
        }
    }
    rows.inverse(v);
}
