// Complex arithmetic, and the three sources from which a DFT takes its twiddle factors.
//
// A DFT of radix R = odd * 2^levels with the twist w needs, in this order:
//     u^1 ... u^(odd - 1), for u = w^(2^levels);
//     for each level l from 1, with m = odd * 2^l: w^(R / m) * exp(-2 pi i k / m), for k below m / 2,
//     or only below m / 4 where the rest are a quarter turn further.
// The host lays its tables out in the same order.
#pragma once
#include "common/platform.cuh"

using Complex = double2;

DEVICE Complex operator+(Complex a, Complex b) { return {a.x + b.x, a.y + b.y}; }
DEVICE Complex operator-(Complex a, Complex b) { return {a.x - b.x, a.y - b.y}; }
DEVICE Complex operator*(Complex a, Complex b) { return {fma(a.x, b.x, -a.y * b.y), fma(a.x, b.y, a.y * b.x)}; }
DEVICE Complex conjugate(Complex a) { return {a.x, -a.y}; }

/// a * -i.
DEVICE Complex quarter_turn(Complex a) { return {a.y, -a.x}; }

/// a * scale + b.
DEVICE Complex scale_add(Complex a, double scale, Complex b) { return {fma(a.x, scale, b.x), fma(a.y, scale, b.y)}; }

/// The root of unity cos * (1 + i tan), whose butterfly rounds less (Linzer and Feig, 1993).
struct Slant {
    double cos, tan;

    DEVICE Complex shear(Complex a) const { return {fma(-a.y, tan, a.x), fma(a.x, tan, a.y)}; }
};

DEVICE Slant conjugate(Slant w) { return {w.cos, -w.tan}; }

DEVICE Complex operator*(Complex a, Slant w) {
    const Complex sheared = w.shear(a);
    return {sheared.x * w.cos, sheared.y * w.cos};
}

/// (a, b) becomes (a + w b, a - w b), in six operations.
DEVICE void butterfly(Complex& a, Complex& b, Slant w) {
    const Complex sheared = w.shear(b);
    b = scale_add(sheared, -w.cos, a);
    a = scale_add(sheared, w.cos, a);
}

DEVICE void butterfly(Complex& a, Complex& b, Complex w) {
    const Complex sum = {fma(b.x, w.x, fma(-b.y, w.y, a.x)), fma(b.x, w.y, fma(b.y, w.x, a.y))};
    b = {fma(2.0, a.x, -sum.x), fma(2.0, a.y, -sum.y)};
    a = sum;
}

/// How a radix splits into an odd part and levels of radix 2, and where its twiddles stand.
template <int R> struct Radix {
    static constexpr int EVEN = R & -R, ODD = R / EVEN;
    static constexpr int LEVELS = (EVEN >= 2) + (EVEN >= 4) + (EVEN >= 8) + (EVEN >= 16);
    static_assert(EVEN <= 16);

    __device__ static constexpr int count_at(int level) { return level == 1 ? ODD : ODD << (level - 2); }
    __device__ static constexpr int first_at(int level) { return ODD - 1 + (level == 1 ? 0 : count_at(level)); }
    static constexpr int TWIDDLES = ODD - 1 + (LEVELS > 0 ? R / 2 : 0);
    static_assert(R > 1);
};

/// Twiddles that a table holds ready: the most accurate kind.
template <int R> struct Tabled {
    Slant w[Radix<R>::TWIDDLES];

    DEVICE Tabled(const double2* table, int stride) {
        UNROLL for (int i = 0; i < Radix<R>::TWIDDLES; i++) {
            const double2 entry = __ldg(table + i * stride);
            w[i] = {entry.x, entry.y};
        }
    }
};

/// Twiddles for a twist that is the product of a line's and a thread's, as no table could hold all.
template <int R> struct Multiplied {
    static_assert(Radix<R>::ODD == 1);
    Complex w[Radix<R>::TWIDDLES];

    /// `line_powers[s]` is the line's twist to the power 2^s; `table` has the thread's twiddles.
    DEVICE Multiplied(const Complex* line_powers, const Complex* table, int stride) {
        using Shape = Radix<R>;
        UNROLL for (int level = 1; level <= Shape::LEVELS; level++) {
            const Complex line = __ldg(line_powers + Shape::LEVELS - level);
            UNROLL for (int i = 0; i < Shape::TWIDDLES; i++) {
                if (i >= Shape::first_at(level) && i < Shape::first_at(level + 1)) w[i] = line * __ldg(table + i * stride);
            }
        }
    }
};

/// No twist, for a radix of 2, 4 or 8: every twiddle is 1 but the last of radix 8.
struct Untwisted {};
