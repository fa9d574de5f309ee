// The steps around a library's real FFT: the twin of fused.cu, at any length.
// An iteration is the forward FFT, square_spectrum, the inverse FFT, round_words and weigh_words.
// A product has multiply_spectra in place of square_spectrum.
#include "squaring/plain.h"

struct Plain {
    double* values;
    double2* spectrum;
    const double2* factor;  // the other spectrum of a product
    i32* words;
    i64* carries;  // out of each run
    const Subtrahend* subtrahends;
    Status* status;
    Layout layout;
};

extern "C" __global__ void square_spectrum(const __grid_constant__ Plain plain) {
    const u32 k = thread_in_grid();
    if (k == 0) plain.status->counter++;
    if (k > plain.layout.length / 2) return;
    const double2 z = plain.spectrum[k];
    plain.spectrum[k] = {fma(z.x, z.x, -z.y * z.y), 2 * z.x * z.y};
}

extern "C" __global__ void multiply_spectra(const __grid_constant__ Plain plain) {
    const u32 k = thread_in_grid();
    if (k == 0) plain.status->counter++;
    if (k > plain.layout.length / 2) return;
    const double2 z = plain.spectrum[k], w = plain.factor[k];
    plain.spectrum[k] = {fma(z.x, w.x, -z.y * w.y), fma(z.x, w.y, z.y * w.x)};
}

extern "C" __global__ void round_words(const __grid_constant__ Plain plain) {
    const u32 run = thread_in_grid(), first = run * RUN_LENGTH;
    if (run >= plain.layout.runs) return;
    const Subtrahend subtrahend = plain.subtrahends[plain.status->counter - 1];
    plain.carries[run] = round_run(plain.layout, run, plain.values + first, subtrahend, plain.words + first, plain.status);
}

extern "C" __global__ void weigh_words(const __grid_constant__ Plain plain) {
    const u32 run = thread_in_grid(), first = run * RUN_LENGTH;
    if (run < plain.layout.runs) weigh_run(plain.layout, run, plain.carries, plain.words + first, plain.values + first);
}
