// The two-pass kernels with one fault in their carry step, where no host can reach. Only for the shim.
#include "squaring/two_pass/numbers.cuh"

/// The first kinds of `Fault` in faults.rs.
enum Kind : u32 { WORD_BIT, CARRY_BIT, SWAPPED_WORDS, WRONG_ROUNDING, LOST_CARRY, NONE };

/// It strikes at the chance that follows `skipped` others.
struct Fault {
    Kind kind;
    u32 skipped, bit;
};

static Fault fault{NONE};

static bool strikes(Kind kind) { return fault.kind == kind && fault.skipped-- == 0; }

struct FaultyDigits : Digits {
    using Digits::Digits;

    /// A carry from another block is damaged before the checksum sees it.
    Carry carry_into(int i, i64 amount) const { return Digits::carry_into(i, damaged(amount)); }

    /// One within a run is damaged afterwards.
    void round(int i, Real output, Carry& carry, Roundoff& roundoff) {
        carry = Digits::carry_into(i, damaged(carry.amount()) + strikes(WRONG_ROUNDING));
        Digits::round(i, output, carry, roundoff);
        if (strikes(WORD_BIT)) set(i, get(i) ^ 1 << fault.bit);
        if (i > 0 && get(i) != get(i - 1) && strikes(SWAPPED_WORDS)) {
            const i32 digit = get(i);
            set(i, get(i - 1)), set(i - 1, digit);
        }
    }

    static i64 damaged(i64 carry) {
        if (carry == 0 || strikes(LOST_CARRY)) return 0;
        return strikes(CARRY_BIT) ? carry ^ 1 << fault.bit : carry;
    }
};

#define Digits FaultyDigits
#include "squaring/two_pass/columns.cuh"
#include "squaring/two_pass/rows.cuh"

extern "C" void rows(const Rows arguments) { square_row_pair(arguments); }
extern "C" void columns_begin(const Columns arguments) { words_to_columns(arguments); }
extern "C" void columns(const Columns arguments) { carry_next_group<IN_AND_OUT>(arguments); }
extern "C" void columns_end(const Columns arguments) { carry_next_group<INWARD>(arguments); }
extern "C" void arm(const Fault armed) { fault = armed; }
