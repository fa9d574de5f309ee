// The steps around a library's real FFT, written to be obvious: the twin of fused.cu, at any length.
// An iteration is the forward FFT, square_spectrum, the inverse FFT, round_words and weigh_words.
// A product has multiply_spectra in place of square_spectrum.
//
// A thread carries through one run of consecutive words. The carry out of each run is absorbed by
// the next, whose last word takes what is left.
#include "squaring/words.cuh"

struct Plain {
    double* values;
    double2* spectrum;
    const double2* factor;  // the other spectrum of a product
    i32* words;
    i64* carries;  // out of each run
    const Subtrahend* subtrahends;
    Status* status;
    u32 length;
    u32 run_length;  // divides the length
    u32 small_bits;  // p / length
    u32 big_words;   // p % length
};

/// Steps through the words of a run. Word j has the weight 2^(e / length) for e = -j * p mod length,
/// and is big if e is below the number of big words (Crandall and Fagin, 1994).
struct Cursor {
    const Plain& plain;
    u32 word, end, e;

    DEVICE Cursor(const Plain& plain, u32 run)
        : plain(plain), word(run * plain.run_length), end(word + plain.run_length),
          e(u64(word) * (plain.length - plain.big_words) % plain.length) {}

    DEVICE bool big() const { return e < plain.big_words; }
    DEVICE int bits() const { return plain.small_bits + big(); }
    DEVICE double log2_weight() const { return double(e) / plain.length; }

    DEVICE void advance() {
        e += (big() ? plain.length : 0) - plain.big_words;
        word++;
    }
};

/// Returns the digit of `value` in [-2^(bits-1), 2^(bits-1)), and leaves the rest in `carry`.
DEVICE i32 balance(i64 value, int bits, i64& carry) {
    carry = (value + (i64{1} << (bits - 1))) >> bits;
    return i32(value - (carry << bits));
}

extern "C" __global__ void square_spectrum(const __grid_constant__ Plain plain) {
    const u32 k = thread_in_grid();
    if (k == 0) plain.status->counter++;
    if (k > plain.length / 2) return;
    const double2 z = plain.spectrum[k];
    plain.spectrum[k] = {fma(z.x, z.x, -z.y * z.y), 2 * z.x * z.y};
}

extern "C" __global__ void multiply_spectra(const __grid_constant__ Plain plain) {
    const u32 k = thread_in_grid();
    if (k == 0) plain.status->counter++;
    if (k > plain.length / 2) return;
    const double2 z = plain.spectrum[k], w = plain.factor[k];
    plain.spectrum[k] = {fma(z.x, w.x, -z.y * w.y), fma(z.x, w.y, z.y * w.x)};
}

extern "C" __global__ void round_words(const __grid_constant__ Plain plain) {
    const u32 run = thread_in_grid();
    if (run >= plain.length / plain.run_length) return;
    const Subtrahend subtrahend = plain.subtrahends[plain.status->counter - 1];
    i64 carry = 0;
    Roundoff roundoff;
    for (Cursor at(plain, run); at.word < at.end; at.advance()) {
        const double value = plain.values[at.word], unweight = exp2(-at.log2_weight()) / plain.length;
        const double rounded = fma(value, unweight, ROUNDER) - ROUNDER;
        roundoff.note(fma(value, unweight, -rounded), ROUNDER);
        const i32 digit = balance(__double2ll_rn(rounded) + carry, at.bits(), carry);
        plain.words[at.word] = at.word == subtrahend.word ? digit - subtrahend.amount : digit;
    }
    plain.carries[run] = carry;
    roundoff.report(plain.status, load_relaxed(&plain.status->roundoff));
}

/// Also begins a run of iterations, so it leaves no carry to be absorbed twice.
extern "C" __global__ void weigh_words(const __grid_constant__ Plain plain) {
    const u32 run = thread_in_grid(), runs = plain.length / plain.run_length;
    if (run >= runs) return;
    i64& incoming = plain.carries[(run + runs - 1) % runs];
    i64 carry = incoming;
    incoming = 0;
    for (Cursor at(plain, run); at.word < at.end; at.advance()) {
        const i64 sum = plain.words[at.word] + carry;
        const i32 digit = at.word + 1 < at.end ? balance(sum, at.bits(), carry) : i32(sum);
        plain.words[at.word] = digit;
        plain.values[at.word] = digit * exp2(at.log2_weight());
    }
}
