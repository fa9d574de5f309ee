// Multiplying, on the matrix of fused.cu and with its defines. The product of two residues is
//
//     columns_begin, rows_keep for one; then columns_begin, rows_multiply, columns_end for the other.
//
// These kernels run once in a thousand iterations, so they overlap with no other.
#include "squaring/fused/rows.cuh"

struct Product {
    Rows rows;
    Complex* spectrum;  // of the first factor, as the threads hold it: [pair][point][seat]

    DEVICE Complex* kept(int i, u32 seat) const { return spectrum + (blockIdx.x * 16 + i) * RowTile::SEATS + seat; }
};

/// As `square_tied_points`, with c and d for the other factor's a and b: they become a c and b d,
/// each less (1 + root) (a - b) (c - d) / 4.
DEVICE void multiply_tied_points(Complex& a, Complex& b, Complex c, Complex d, Complex root) {
    const Complex e = Complex{fma(root.x, 0.25, 0.25), root.y * 0.25} * ((a - b) * (c - d));
    a = conjugate(a * c - e);
    b = conjugate(b * d - e);
}

extern "C" __global__ void __launch_bounds__(ROW_THREADS, 1) rows_keep(const __grid_constant__ Product product) {
    RowTile::transform<INWARD>(product.rows.tables, RowPoints{product.rows}, [&](Complex (&v)[16], u32 seat) {
        UNROLL for (int i = 0; i < 16; i++) __stcg(product.kept(i, seat), v[i]);
    });
}

extern "C" __global__ void __launch_bounds__(ROW_THREADS, 1) rows_multiply(const __grid_constant__ Product product) {
    const RowPoints points{product.rows};
    RowTile::transform<BOTH_WAYS>(product.rows.tables, points, [&](Complex (&v)[16], u32 seat) {
        points.each_tie(seat, [&](int i, Complex root) {
            const Complex c = __ldcg(product.kept(i, seat)), d = __ldcg(product.kept(i + 1, seat));
            multiply_tied_points(v[i], v[i + 1], c, d, root);
        });
    });
}
