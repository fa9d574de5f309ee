//! The CPU's sieve: one segment at a time, which stays in the L1 cache.
//!
//! Candidate i is bit i % 8 of byte i / 8, so a prime's multiples repeat every `prime` bytes. Small
//! primes are ANDed in as whole vectors of that pattern. Middling ones clear eight bits a period,
//! each with a fixed mask. Large ones clear their few bits one by one.

use std::sync::LazyLock;

use multiversion::multiversion;

use super::primes::{PRIMES, SievingPrimes};

/// Mirrors `SEGMENT_WORDS` in batch.h.
pub(super) const SEGMENT_BYTES: usize = 32 << 10;
pub(super) const SEGMENT_BITS: u32 = 8 * SEGMENT_BYTES as u32;

/// Eight AVX2 registers.
const CHUNK_BYTES: usize = 256;

/// Up to here a pattern is faster than single bits, and all the patterns fit L1 beside a segment.
const PATTERNS_BELOW: usize = 320;

/// For each small prime, by its value: a period and a chunk of bytes, with bit 0 a multiple.
static PATTERNS: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let mut patterns = vec![Vec::new(); PATTERNS_BELOW];
    for prime in
        PRIMES.iter().map(|&prime| prime as usize).take_while(|&prime| prime < PATTERNS_BELOW)
    {
        patterns[prime] = vec![0xff; prime + CHUNK_BYTES];
        clear_one_by_one(&mut patterns[prime], prime, 0);
    }
    patterns
});

/// A small prime's place in its pattern.
struct Cursor {
    pattern: &'static [u8],
    prime: usize,
    at: usize,
    advance: usize,
}

/// Sets the bits of those `length` candidates, from `first_k` on, that none of the first `count`
/// primes divides, and returns how many they are. The rest of their last word is cleared.
#[multiversion(targets("x86_64+avx512f+avx2+popcnt", "x86_64+avx2+popcnt"))]
pub(super) fn sieve(
    segment: &mut [u8; SEGMENT_BYTES],
    primes: &SievingPrimes,
    count: usize,
    first_k: u64,
    length: u32,
) -> u32 {
    let length = length as usize;
    let bytes = &mut segment[..length.div_ceil(8).next_multiple_of(CHUNK_BYTES)];
    let mut strikes = primes.strikes(count, first_k).peekable();

    let mut cursors = Vec::with_capacity(64);
    while let Some((prime, first)) = strikes.next_if(|&(prime, _)| prime < PATTERNS_BELOW) {
        // The byte of the pattern from which the next multiple is `first` bits away.
        let periods =
            (1..=8).find(|periods| (periods * prime - first).is_multiple_of(8)).unwrap_or_default();
        let at = (periods * prime - first) / 8 % prime;
        cursors.push(Cursor { pattern: &PATTERNS[prime], prime, at, advance: CHUNK_BYTES % prime });
    }
    for chunk in bytes.as_chunks_mut::<CHUNK_BYTES>().0 {
        let mut alive = [u64::MAX; CHUNK_BYTES / 8];
        for cursor in &mut cursors {
            let pattern = cursor.pattern[cursor.at..][..CHUNK_BYTES].as_chunks().0;
            alive
                .iter_mut()
                .zip(pattern)
                .for_each(|(word, bytes)| *word &= u64::from_ne_bytes(*bytes));
            let next = cursor.at + cursor.advance;
            cursor.at = next.min(next.wrapping_sub(cursor.prime));
        }
        *chunk = bytemuck::cast(alive);
    }

    let used = bytes.len();
    for (prime, first) in strikes {
        if 2 * prime <= used {
            clear_by_periods(segment, used, prime, first);
        } else {
            clear_one_by_one(&mut segment[..used], prime, first);
        }
    }

    let words = &mut segment.as_chunks_mut().0[..length.div_ceil(64)];
    if let Some(last) = words.last_mut() {
        *last = (u64::from_le_bytes(*last) & u64::MAX >> (length.next_multiple_of(64) - length))
            .to_le_bytes();
    }
    words.iter().map(|word| u64::from_le_bytes(*word).count_ones()).sum()
}

/// Indices are taken modulo the segment's size only to spare their bounds checks.
#[inline(always)]
fn clear_by_periods(segment: &mut [u8; SEGMENT_BYTES], used: usize, prime: usize, first: usize) {
    let mut byte_for_bit = [0; 8];
    (0..8)
        .map(|n| first + n * prime)
        .for_each(|multiple| byte_for_bit[multiple % 8] = multiple / 8);
    let mut period = 0;
    while period + prime <= used {
        for (bit, byte) in byte_for_bit.into_iter().enumerate() {
            segment[(period + byte) % SEGMENT_BYTES] &= !(1 << bit);
        }
        period += prime;
    }
    for (bit, byte) in byte_for_bit.into_iter().enumerate() {
        segment[(period + byte) % SEGMENT_BYTES] &= !(u8::from(period + byte < used) << bit);
    }
}

#[inline(always)]
fn clear_one_by_one(bytes: &mut [u8], prime: usize, mut multiple: usize) {
    while let Some(byte) = bytes.get_mut(multiple / 8) {
        *byte &= !(1 << (multiple % 8));
        multiple += prime;
    }
}

/// The candidates that [`sieve`] has left of `length`, ascending.
pub(super) fn survivors(segment: &[u8; SEGMENT_BYTES], length: u32) -> impl Iterator<Item = u32> {
    let words = segment.as_chunks().0[..length.div_ceil(64) as usize].iter().zip((0..).step_by(64));
    words.flat_map(|(word, first): (_, u32)| {
        let nonzero = |word: u64| (word != 0).then_some(word);
        std::iter::successors(nonzero(u64::from_le_bytes(*word)), move |word| {
            nonzero(word & (word - 1))
        })
        .map(move |word| first + word.trailing_zeros())
    })
}
