//! Patterns of words, and the kernel of patterns.h that writes and checks them on the card.

use bytemuck::{Pod, Zeroable, bytes_of};
use minim_gpu::{Backend, Buffer, Error, Grid, Kernel, Program};
use minim_job::{Fault, FaultKind};

use crate::{Mismatch, Unit};

pub(super) const WORD_BYTES: u64 = 8;

const THREADS: u32 = 256;
const BLOCKS_PER_MULTIPROCESSOR: u32 = 32;

/// Mirrors `LOADS_IN_FLIGHT` in patterns.h.
const LOADS_IN_FLIGHT: u32 = 4;

const MAX_LISTED: usize = 8;
const MAX_COUNTED: u32 = 1 << 20;

/// Mirrors `Pattern` in patterns.h.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Pattern {
    bits: u64,
    noise: u64,
    seed: u64,
}

impl Pattern {
    /// `bits`, rotated one place further in each word.
    pub(super) fn rotating(bits: u64) -> Self {
        Self { bits, noise: 0, seed: 0 }
    }

    /// A new pattern in which no two words are alike, so that a wrong address shows too.
    pub(super) fn random() -> Self {
        Self { bits: 0, noise: u64::MAX, seed: fastrand::u64(..) }
    }

    /// The same, with a rotating `mask` of bits inverted.
    pub(super) fn flipped(self, mask: u64) -> Self {
        Self { bits: self.bits ^ mask, ..self }
    }

    /// The twin of `word_of` in patterns.h.
    pub(super) fn word(self, number: u64) -> u64 {
        let mut hash = self.seed.wrapping_add(number).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        hash = (hash ^ hash >> 32).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        self.bits.rotate_left(number as u32) ^ (hash ^ hash >> 32) & self.noise
    }
}

/// What `fault` makes of a word of memory.
pub(super) fn corrupt(fault: Fault, word: u64) -> u64 {
    match fault.kind {
        FaultKind::Flip | FaultKind::Unseen => word ^ 1 << (fault.at % 64),
        FaultKind::Zero => 0,
        FaultKind::NotANumber => f64::NAN.to_bits(),
    }
}

/// Consecutive words on the card, and their numbers in a pattern.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub(super) address: u64,
    pub(super) first_number: u64,
    pub(super) count: u64,
}

/// Mirrors `BadWord` in patterns.h.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct BadWord {
    pub(super) number: u64,
    pub(super) expected: u64,
    pub(super) found: u64,
}

/// Mirrors `Findings` in patterns.h.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Findings {
    blocks: u32,
    bad_words: u32,
    listed: [BadWord; MAX_LISTED],
}

/// Mirrors `Launch` in patterns.cu.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Sweep {
    words: u64,
    findings: u64,
    skipped: u64,
    first_number: u64,
    count: u64,
    before: Pattern,
    after: Pattern,
    checks: u32,
    writes: u32,
}

fn program() -> Program {
    let defines = [("MAX_LISTED", MAX_LISTED as u32), ("MAX_COUNTED", MAX_COUNTED)];
    Program::new(minim_kernels::PATTERNS, &defines, &["sweep_words"])
}

/// Launches sweeps, and gathers what they find.
pub(super) struct Sweeper {
    kernel: Box<dyn Kernel>,
    /// What a bad word is blamed on.
    unit: Unit,
    findings: Buffer<Findings>,
    max_blocks: u32,
    launched_blocks: u32,
}

impl Sweeper {
    pub(super) fn new(gpu: &dyn Backend, unit: Unit) -> Result<Self, Error> {
        let [kernel] = program().kernels_on(gpu)?;
        let max_blocks = BLOCKS_PER_MULTIPROCESSOR * gpu.limits().multiprocessors;
        Ok(Self { kernel, unit, findings: Buffer::zeroed(gpu, 1)?, max_blocks, launched_blocks: 0 })
    }

    /// Forgets the sweeps so far.
    pub(super) fn reset(&mut self) -> Result<(), Error> {
        self.launched_blocks = 0;
        self.findings.write(&[Findings::zeroed()])
    }

    /// Queues a sweep that compares `span` with `before`, and then writes `after`.
    pub(super) fn sweep(
        &mut self,
        span: Span,
        before: Option<Pattern>,
        after: Option<Pattern>,
    ) -> Result<(), Error> {
        self.launch(Sweep {
            words: span.address,
            first_number: span.first_number,
            count: span.count,
            before: before.unwrap_or(Pattern::zeroed()),
            after: after.unwrap_or(Pattern::zeroed()),
            checks: before.is_some().into(),
            writes: after.is_some().into(),
            ..Sweep::zeroed()
        })
    }

    /// Queues the writing of `word` alone, `skipped` words into the buffer at `address`.
    pub(super) fn overwrite(&mut self, address: u64, skipped: u64, word: u64) -> Result<(), Error> {
        let after = Pattern::rotating(word);
        let one_word = Sweep { count: 1, writes: 1, ..Sweep::zeroed() };
        self.launch(Sweep { words: address, skipped, after, ..one_word })
    }

    fn launch(&mut self, mut sweep: Sweep) -> Result<(), Error> {
        sweep.findings = self.findings.address();
        let blocks =
            sweep.count.div_ceil((THREADS * LOADS_IN_FLIGHT).into()).min(self.max_blocks.into())
                as u32;
        self.launched_blocks += blocks;
        self.kernel.launch(Grid::new(blocks, THREADS), bytes_of(&sweep))
    }

    /// Sleeps until the queued sweeps are done.
    pub(super) fn wait(&self) -> Result<(), Error> {
        self.findings.read().map(drop)
    }

    /// Waits, and says what the sweeps of `spans` since the last reset have found wrong.
    pub(super) fn mismatch(&self, piece: &str, spans: &[Span]) -> Result<Option<Mismatch>, Error> {
        let Findings { blocks, bad_words, mut listed } = self.findings.read()?[0];
        if blocks != self.launched_blocks {
            let [expected, found] = [self.launched_blocks, blocks]
                .map(|blocks| format!("{blocks} blocks of threads done"));
            return Ok(Some(Mismatch { unit: self.unit, piece: piece.into(), expected, found }));
        }
        let listed = &mut listed[..MAX_LISTED.min(bad_words as usize)];
        listed.sort_by_key(|word| word.number);
        Ok(self.describe(piece, listed, bad_words as usize, spans))
    }

    /// Names the addresses and bits of the first few `bad_words`, of which there are `count` in all.
    pub(super) fn describe(
        &self,
        piece: &str,
        bad_words: &[BadWord],
        count: usize,
        spans: &[Span],
    ) -> Option<Mismatch> {
        let (mut expected, mut found) = (Vec::new(), Vec::new());
        for word in bad_words.iter().take(MAX_LISTED) {
            let span = spans.iter().rfind(|it| it.first_number <= word.number).unwrap_or(&spans[0]);
            // A faulty card may report any number.
            let offset = (word.number - span.first_number).wrapping_mul(WORD_BYTES);
            let address = span.address.wrapping_add(offset);
            let wrong = word.expected ^ word.found;
            let bits: Vec<u32> = (0..64).filter(|bit| wrong >> bit & 1 == 1).collect();
            expected.push(format!("{:016x} at {address:#x}", word.expected));
            found.push(format!(
                "{:016x} in word {}, wrong in bits {bits:?}",
                word.found, word.number
            ));
        }
        if count > MAX_LISTED {
            found.push(format!("and at least {} more", count - MAX_LISTED));
        }
        let (expected, found) = (expected.join("; "), found.join("; "));
        (count > 0).then(|| Mismatch { unit: self.unit, piece: piece.into(), expected, found })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use minim_gpu::Limits;
    use minim_shim::Shim;

    #[test]
    fn the_kernel_compiles_under_nvrtc_without_spills() {
        for architecture in [60, 61, 70, 75, 90] {
            let log = minim_gpu::compile(&program(), architecture)
                .unwrap_or_else(|error| panic!("{error}"))
                .log;
            assert!(log.contains(" 0 bytes stack frame") && !log.contains("warning"), "{log}");
        }
    }

    #[test]
    fn a_sweep_writes_the_hosts_pattern_and_names_each_bad_address_and_bit() {
        let mut limits = Limits::RTX_2080;
        limits.multiprocessors = 1;
        let (gpu, pattern, count) = (Shim::new(limits), Pattern::random().flipped(0b1011), 40_001);
        let buffer = Buffer::<u64>::zeroed(&gpu, count as usize + 1).unwrap();
        let span = Span { address: buffer.address(), first_number: 7, count };
        let mut sweeper = Sweeper::new(&gpu, Unit::Memory).unwrap();
        sweeper.sweep(span, None, Some(pattern)).unwrap();
        let mut words: Vec<u64> =
            (7..7 + count).map(|number| pattern.word(number)).chain([0]).collect();
        assert!(buffer.read().unwrap() == words);
        sweeper.sweep(span, Some(pattern), None).unwrap();
        assert!(sweeper.mismatch("", &[span]).unwrap().is_none());

        words[0] ^= 1 << 63;
        words[40_000] ^= 0b101;
        buffer.write(&words).unwrap();
        sweeper.sweep(span, Some(pattern), None).unwrap();
        let Mismatch { expected, found, .. } = sweeper.mismatch("", &[span]).unwrap().unwrap();
        assert!(expected.ends_with(&format!("at {:#x}", span.address + 320_000)), "{expected}");
        assert!(found.contains("word 7, wrong in bits [63]; "), "{found}");
        assert!(found.ends_with("word 40007, wrong in bits [0, 2]"), "{found}");

        sweeper.reset().unwrap();
        sweeper.launched_blocks = 1;
        assert!(sweeper.mismatch("", &[span]).unwrap().unwrap().found.starts_with("0 blocks"));
    }
}
