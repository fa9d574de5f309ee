// What a thread of the columns kernel does between the inverse and the forward FFT: unweight its
// 32 words, round, carry, subtract, and weight them again. They lie in runs of 2 * GROUP_WIDTH
// consecutive words, a run to a row.
//
// Word j has the position q = j * p / length. It starts at bit ceil(q), and its weight is
// 2^(ceil(q) - q) (Crandall and Fagin, 1994). So 2^q times a weighted digit is that digit at its
// true place value, 2^ceil(q), and the thread works on these. A carry then needs no shift, and the
// factor 2^q is a plain product over the parts of j: the thread's, the group's and the word's own.
// Whole bits are dropped from the position of each run, which keeps place values in range.
#pragma once
#include "squaring/fused/mailbox.cuh"

/// One part of a position.
struct Part {
    double unweight, weight;  // 2^q and 2^-q

    /// q in units of 2^-52, rounded down. True positions are multiples of 1 / length, far coarser,
    /// so sums have exactly the right ceiling.
    u64 position;
};

struct Weights {
    Part words[32];
    const Part* threads;  // their unweights also undo the FFTs' scaling
    const Part* groups;
    u64 step;  // from one word's position to the next
};

/// The place value of a word: the power of two of which its digit, in place, is a multiple.
class Place {
    u64 bits;  // those of a double, whose exponent is 52 above the place value's

public:
    DEVICE explicit Place(u64 position) : bits(position + ((u64{1023 + 52 + 1} << 52) - 1)) {}

    DEVICE void advance(u64 step) { bits += step; }

    DEVICE double value() const { return __longlong_as_double(((bits >> 52) - 52) << 52); }

    /// Adding this rounds to a multiple of the place value. It is that value times ROUNDER plus
    /// whatever integer the low half holds, which does no harm and saves clearing it.
    DEVICE double rounder() const { return __hiloint2double(bits >> 32 & 0xfff00000 | 0x80000, bits); }

    /// How many place values `biased` is above the rounder.
    DEVICE i64 count(double biased) const { return __double_as_longlong(biased) - __double_as_longlong(rounder()); }

    /// The inverse of `count`.
    DEVICE double biased(i64 count) const { return __longlong_as_double(__double_as_longlong(rounder()) + count); }
};

class Words {
    static constexpr int RUNS = ColumnTile::INNER, RUN_LENGTH = 2 * GROUP_WIDTH;
    static constexpr u32 RUN_DISTANCE = 16 * COLUMN_RADIX * 2 * COLUMNS;

    const Weights& weights;
    const u32 first_word;
    Part first;
    double digits[32];  // each at its place value

    DEVICE u32 word(int i) const { return first_word + i / RUN_LENGTH * RUN_DISTANCE + i % RUN_LENGTH; }
    DEVICE Place place(int i) const { return Place(first.position + weights.words[i].position); }

    /// Splits `biased`, which is a sum plus the rounder of `place`, into a balanced digit for word i
    /// and a carry. Moves on to the next place, and returns the carry plus that one's rounder.
    DEVICE double split(int i, double biased, Place& place) {
        const double sum = biased - place.rounder();
        place.advance(weights.step);
        const double biased_carry = sum + place.rounder();
        digits[i] = sum - (biased_carry - place.rounder());
        return biased_carry;
    }

    /// Rounds the conjugated outputs `v` of one run, and returns the carry out of it.
    DEVICE i64 round_run(int run, const Complex (&v)[16], Roundoff& roundoff) {
        Place place = this->place(run * RUN_LENGTH);
        double biased_carry = place.rounder();
        UNROLL for (int i = run * RUN_LENGTH; i < (run + 1) * RUN_LENGTH; i++) {
            const double weighted = i % 2 ? -v[i / 2].y : v[i / 2].x;
            const double unweight = first.unweight * weights.words[i].unweight;
            const double biased = fma(weighted, unweight, biased_carry);
            roundoff.note(fma(weighted, unweight, biased_carry - biased), place.rounder());
            biased_carry = split(i, biased, place);
        }
        return place.count(biased_carry);
    }

    /// What passes a run's first word is about the root of the length. The second word takes it
    /// whole, which the least number of bits in a word makes harmless.
    DEVICE void absorb(int run, i64 carry) {
        const int i = run * RUN_LENGTH;
        Place place = this->place(i);
        const double biased_carry = split(i, place.biased(carry) + digits[i], place);
        digits[i + 1] += biased_carry - place.rounder();
    }

    DEVICE void subtract(Subtrahend subtrahend) {
        const u32 distance = subtrahend.word - first_word;
        const u32 run = distance / RUN_DISTANCE, along = distance % RUN_DISTANCE;
        if (run >= RUNS || along >= RUN_LENGTH) return;
        const int target = run * RUN_LENGTH + along;
        const double amount = subtrahend.amount * place(target).value();
        // Indexing by `target` would move the digits out of their registers.
        UNROLL for (int i = 0; i < 32; i++) digits[i] = fma(i == target ? -1.0 : 0.0, amount, digits[i]);
    }

public:
    DEVICE Words(const Weights& weights, u32 group, u32 seat)
        : weights(weights),
          first_word((seat / 16 + seat % 16 * COLUMN_RADIX) * 2 * COLUMNS + group * RUN_LENGTH) {
        const Part a = weights.threads[seat], b = weights.groups[group];
        first = {a.unweight * b.unweight, a.weight * b.weight, a.position + b.position};
    }

    DEVICE void read(const i32* words) {
        UNROLL for (int i = 0; i < 32; i++) digits[i] = words[word(i)] * place(i).value();
    }

    DEVICE void write(i32* words) const {
        UNROLL for (int i = 0; i < 32; i++) words[word(i)] = place(i).count(digits[i] + place(i).rounder());
    }

    DEVICE void weigh(Complex (&v)[16]) const {
        UNROLL for (int i = 0; i < 32; i++) {
            (i % 2 ? v[i / 2].y : v[i / 2].x) = digits[i] * (first.weight * weights.words[i].weight);
        }
    }

    /// Takes the conjugates of the convolution's outputs.
    DEVICE void carry(const Complex (&v)[16], const Mail& mail, Subtrahend subtrahend, Status* status) {
        const u32 known_roundoff = load_relaxed(&status->roundoff);
        Roundoff roundoff;
        i64 carries[RUNS];
        UNROLL for (int run = 0; run < RUNS; run++) carries[run] = round_run(run, v, roundoff);
        mail.post(carries);
        roundoff.report(status, known_roundoff);
        subtract(subtrahend);
        mail.collect(carries, status);
        UNROLL for (int run = 0; run < RUNS; run++) absorb(run, carries[run]);
    }
};
