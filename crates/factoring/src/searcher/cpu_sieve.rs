//! The CPU's sieve: one segment at a time, which stays in the L1 cache.
//!
//! Candidate i is bit i % 8 of byte i / 8, so a prime's multiples repeat every `prime` bytes. Small
//! primes are ANDed in as whole vectors of that pattern, two or three to a pattern. Middling ones
//! clear eight bits a period, each with a fixed mask. Large ones clear their few bits one by one.

use std::sync::LazyLock;

use multiversion::multiversion;

use super::primes::{PRIMES, SievingPrimes};

/// Mirrors `SEGMENT_WORDS` in batch.h.
pub(super) const SEGMENT_BYTES: usize = 32 << 10;
pub(super) const SEGMENT_BITS: u32 = 8 * SEGMENT_BYTES as u32;

/// Eight AVX2 registers.
const CHUNK_BYTES: usize = 256;

/// A pattern is faster than single bits while it stands for two primes, and all of them fit L2.
const LONGEST_PERIOD: usize = 64 << 10;

/// The patterns of the smallest primes, in their order.
static PATTERNS: LazyLock<Vec<Pattern>> = LazyLock::new(|| {
    let (mut patterns, mut rest) = (Vec::new(), &PRIMES[..]);
    let fits = |primes: &&[u32]| primes.iter().product::<u32>() as usize <= LONGEST_PERIOD;
    while let Some(primes) = [&rest[..3], &rest[..2]].into_iter().find(fits) {
        patterns.push(Pattern::new(primes));
        rest = &rest[primes.len()..];
    }
    patterns
});

/// The bits that a few consecutive primes leave, with bit 0 a multiple of each.
struct Pattern {
    primes: &'static [u32],
    /// For each prime, the bytes that move its multiples a bit later, and leave the others' alone.
    delays: Vec<usize>,
    /// A period, and a chunk more.
    bytes: Vec<u8>,
}

/// A place in a pattern.
struct Cursor {
    bytes: &'static [u8],
    period: usize,
    at: usize,
}

impl Pattern {
    fn new(primes: &'static [u32]) -> Self {
        let period = primes.iter().product::<u32>() as usize;
        let mut bytes = vec![0xff; period + CHUNK_BYTES];
        let delay = |&prime: &u32| {
            let prime = prime as usize;
            clear_one_by_one(&mut bytes, prime, 0);
            let mut delays = (0..period).step_by(period / prime);
            delays.find(|delay| (8 * delay + 1).is_multiple_of(prime)).expect("the prime is odd")
        };
        Self { primes, delays: primes.iter().map(delay).collect(), bytes }
    }

    /// The place from which its primes first strike at `firsts`, by the Chinese remainder theorem.
    fn cursor(&'static self, firsts: impl Iterator<Item = usize>) -> Cursor {
        let period = self.bytes.len() - CHUNK_BYTES;
        let at: usize = self.delays.iter().zip(firsts).map(|(delay, first)| delay * first).sum();
        Cursor { bytes: &self.bytes, period, at: at % period }
    }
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
    let (mut strikes, mut unused) = (primes.strikes(count, first_k), &primes.primes[..count]);

    let mut cursors = Vec::with_capacity(PATTERNS.len());
    for pattern in PATTERNS.iter() {
        let Some(rest) = unused.strip_prefix(pattern.primes) else { break };
        cursors.push(pattern.cursor(strikes.by_ref().map(|(_, first)| first)));
        unused = rest;
    }
    for chunk in bytes.as_chunks_mut::<CHUNK_BYTES>().0 {
        let mut alive = [u64::MAX; CHUNK_BYTES / 8];
        for cursor in &mut cursors {
            let pattern = cursor.bytes[cursor.at..][..CHUNK_BYTES].as_chunks().0;
            alive
                .iter_mut()
                .zip(pattern)
                .for_each(|(word, bytes)| *word &= u64::from_ne_bytes(*bytes));
            let next = cursor.at + CHUNK_BYTES;
            cursor.at = next.min(next.wrapping_sub(cursor.period));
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
