//! A card's digests: a searcher's lane and kernels, with the checksum compiled in.

use std::rc::Rc;

use minim_gpu::{Backend, Error, Limits};

use super::audit::{Count, Expected};
use super::lane::{Lane, Supply};
use super::layout::DevicePiece;
use super::tester::{Mode, Tester};
use crate::searcher::cpu_sieve::{SEGMENT_BITS, SEGMENT_BYTES};
use crate::{Digest, SieveChoice, Stretch, TesterChoice};

/// No segment has this number, so none is audited.
const NO_SEGMENT: u32 = u32::MAX;

pub(in crate::searcher) struct GpuDigester {
    limits: Limits,
    lane: Lane,
}

impl GpuDigester {
    pub(in crate::searcher) fn new(
        gpu: Rc<dyn Backend>,
        sieve: SieveChoice,
    ) -> Result<Self, Error> {
        let limits = gpu.limits().clone();
        let bitmap_segments =
            (sieve == SieveChoice::Cpu).then_some(Stretch::LONGEST / SEGMENT_BITS);
        let mut lane = Lane::new(gpu, bitmap_segments)?;
        lane.mode = Mode::Summing;
        Ok(Self { limits, lane })
    }

    pub(in crate::searcher) fn digest(
        &mut self,
        stretch: &Stretch,
        choice: TesterChoice,
        copies: usize,
        power: u64,
    ) -> Result<Vec<Digest>, Error> {
        let (&Stretch { ref search, piece, ref primes }, lane) = (stretch, &mut self.lane);
        lane.set_primes(primes)?;
        if let Supply::Bitmap(staged) = &mut lane.supply {
            for (segment, bitmap) in piece.segments().zip(staged.host()?.as_chunks_mut().0) {
                stretch.sieve(segment, bitmap);
            }
            staged.send(piece.segment_count() as usize * SEGMENT_BYTES)?;
        }

        // The copies share one bitmap, and their sample is empty: no index masked by 0 is 1.
        let tester = Tester::for_level(piece.level, choice, &self.limits);
        let on_device = DevicePiece {
            first: tester.encode(search.candidate(piece.first_k), piece.level),
            first_k: piece.first_k,
            length: piece.length,
            first_segment: 0,
            sample_mask: 0,
            sample_key: 1,
        };
        let candidates = f64::from(piece.length) * primes.survivors[primes.primes.len()];
        let copy = |_| Expected {
            piece,
            tester,
            on_device,
            candidates: Count::About(candidates),
            audited: None,
        };
        lane.batch = (0..copies).map(copy).collect();
        let p = search.exponent().get();
        lane.start(p, power, primes, NO_SEGMENT)?;

        let tally = lane.tally()?;
        let records = lane.records(tally.records)?;
        let digest = |copy: usize| {
            let reported = (records.iter().take(tally.records as usize))
                .filter(|record| record.piece as usize == copy && record.index < piece.length)
                .map(|record| (record.residue, search.candidate(piece.k(record.index))));
            // The integer tester may report a residue that only looks like 1.
            let hits =
                reported.filter(|&(residue, q)| tester.confirm(residue, p, q) != Some(false));
            Digest {
                tester: tester.name(),
                is_inverse: !tester.uses_doubles(),
                candidates: tally.tested[copy],
                checksum: tally.checksums[copy],
                factors: hits.map(|(_, q)| q).collect(),
            }
        };
        Ok((0..copies).map(digest).collect())
    }
}
