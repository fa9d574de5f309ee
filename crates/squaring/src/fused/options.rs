//! The plans that might beat the rules of thumb. All plans of one shape do the same arithmetic, so
//! they share its round-off limit.

use std::collections::BTreeSet;

use minim_gpu::Limits;

use super::block::{Block, OUTER_POINTS, OUTER_THREADS};
use super::plan::Plan;
use super::shapes::Tile;

/// With fewer registers a thread, its 16 points no longer stay in them.
const FEWEST_REGISTERS: u32 = 80;

/// What every supported card can hold on a multiprocessor.
const MOST_RESIDENT_THREADS: u32 = 1024;

/// The first architectures that have hints for L2, and kernels that overlap.
const HINTING_ARCHITECTURE: u32 = 80;
const OVERLAPPING_ARCHITECTURE: u32 = 90;

/// One thing that a plan could do otherwise.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Change {
    Rows(Block),
    Columns(Block),
    EarlyAdmission(bool),
    InterleavedPairs(u32),
    CachedPairs(u32),
}

impl Plan {
    pub(crate) fn with(&self, change: Change) -> Self {
        let mut plan = self.clone();
        match change {
            Change::Rows(block) => plan.rows = block,
            Change::Columns(block) => plan.columns = block,
            Change::EarlyAdmission(early) => plan.early_admission = early,
            Change::InterleavedPairs(pairs) => plan.interleaved_pairs = pairs,
            Change::CachedPairs(pairs) => plan.cached_pairs = pairs,
        }
        plan
    }

    /// The changes that fit the device: the likely few, or if `is_thorough` all.
    pub(crate) fn changes(&self, limits: &Limits, is_thorough: bool) -> Vec<Change> {
        let blocks = |block: Block, tile| block.neighbours(tile, limits, is_thorough).into_iter();
        let mut changes: Vec<Change> = (blocks(self.columns, self.shape.column_tile()))
            .map(Change::Columns)
            .chain(blocks(self.rows, self.shape.row_tile()).map(Change::Rows))
            .collect();
        if limits.architecture >= OVERLAPPING_ARCHITECTURE {
            changes.push(Change::EarlyAdmission(!self.early_admission));
        }
        if limits.architecture >= HINTING_ARCHITECTURE {
            let twelfths: &[u64] = if is_thorough { &[0, 2, 3, 4, 5, 6, 8] } else { &[0, 4, 6] };
            let pairs =
                twelfths.iter().map(|part| self.shape.pairs_in(limits.l2_bytes * part / 12));
            changes.extend(
                pairs.filter(|&pairs| pairs < self.shape.row_pairs()).map(Change::CachedPairs),
            );
        }
        changes.extend([1, 2, 4].map(Change::InterleavedPairs));
        changes.retain(|&change| self.with(change) != *self && self.with(change).can_run(limits));
        changes
    }
}

impl Block {
    /// One resident block more or fewer, or the other likely size of block. A thorough search tries
    /// every size at every count, with and without halves.
    fn neighbours(self, tile: Tile, limits: &Limits, is_thorough: bool) -> Vec<Self> {
        let most_layouts = if is_thorough { 2 } else { 1 };
        let fitting = |threads: u32, resident: u32| {
            let has_room = threads * resident <= MOST_RESIDENT_THREADS
                && resident <= Self::most_by_registers(threads, FEWEST_REGISTERS, limits);
            let fits = move |block: &Self| has_room && resident <= block.most_by_memory(limits);
            Self::layouts(tile, threads, resident).filter(fits).take(most_layouts)
        };
        let mut sizes: BTreeSet<u32> =
            OUTER_POINTS.map(|points| Self::threads_holding(tile, points)).into();
        if is_thorough {
            sizes.insert(OUTER_THREADS);
            let counts = sizes.into_iter().flat_map(|threads| (1..=6).map(move |n| (threads, n)));
            return counts.flat_map(|(threads, resident)| fitting(threads, resident)).collect();
        }
        sizes.remove(&self.threads);
        let residents = [self.resident + 1, self.resident - 1].into_iter().filter(|&n| n > 0);
        (residents.flat_map(|resident| fitting(self.threads, resident)))
            .chain(sizes.into_iter().filter_map(|threads| Self::of(tile, threads, limits)))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fused::SHAPES;

    #[test]
    fn every_change_fits_its_card_and_a_quick_search_has_few() {
        for limits in [Limits::H100, Limits::RTX_4090, Limits::RTX_2080] {
            for shape in SHAPES {
                let rule = Plan::for_shape(*shape, &limits).unwrap();
                let (few, all) = (rule.changes(&limits, false), rule.changes(&limits, true));
                assert!((1..=12).contains(&few.len()), "{few:?}");
                assert!(few.iter().all(|change| all.contains(change)), "{few:?}");
                for plan in all.into_iter().map(|change| rule.with(change)) {
                    for Block { shared_bytes, resident, threads, .. } in [plan.rows, plan.columns] {
                        assert!(shared_bytes <= limits.shared_bytes_per_block, "{plan:?}");
                        assert!(shared_bytes * resident <= limits.shared_bytes_per_multiprocessor);
                        assert!(resident > 0 && threads * resident <= 1024, "{plan:?}");
                    }
                }
            }
        }
    }
}
