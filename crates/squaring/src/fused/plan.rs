//! Fitting a shape to a device: threads, shared memory, and the use of L2.
//!
//! The rules of thumb here were measured on an H100. Tuning starts from them on any card.

use std::fmt;

use minim_gpu::{Grid, Limits, Program};
use serde::{Deserialize, Serialize};

use super::shapes::{POINT_BYTES, Shape, Tile};
use crate::Length;

/// A further resident block pays for a few spills, down to this many registers a thread.
const LEAST_REGISTERS: u32 = 112;

/// Four blocks are enough to hide each other's barriers.
const MOST_RESIDENT: u32 = 4;

/// The most points that a thread can hold across the outer pass's rounds without spilling.
const MOST_OUTER_POINTS: u32 = 20;

/// The shared memory that the driver keeps for itself in each block.
const RESERVED_BYTES: u32 = 1024;

/// The columns kernel keeps its ticket after its tile.
const TICKET_BYTES: u32 = 16;

/// All that the kernels are compiled for and launched with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub(crate) shape: Shape,
    pub(crate) rows: Block,
    pub(crate) columns: Block,
    /// Whether a kernel's blocks start as those before them end. That hides a launch, but spreads
    /// a grid unevenly if all of it fits the device at once.
    pub(crate) early_admission: bool,
    /// How many pairs of rows are interleaved in memory, so that a block asks for whole cache lines.
    pub(crate) interleaved_pairs: u32,
    /// How many pairs of rows stay in L2 while the rest stream past, or 0 to leave that to the cache.
    pub(crate) cached_pairs: u32,
}

/// One kernel's blocks.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Block {
    pub(crate) threads: u32,
    /// How many should fit a multiprocessor.
    pub(crate) resident: u32,
    /// Whether real and imaginary parts pass through shared memory in turn.
    pub(crate) halves: bool,
    pub(crate) shared_bytes: u32,
}

impl Plan {
    /// The plan for `length`, if `fused` has that length and the device has room for it.
    pub(crate) fn new(length: Length, limits: &Limits) -> Option<Self> {
        Self::for_shape(Shape::of(length)?, limits)
    }

    pub(crate) fn for_shape(shape: Shape, limits: &Limits) -> Option<Self> {
        let (rows, columns) =
            (Block::new(shape.row_tile(), limits)?, Block::new(shape.column_tile(), limits)?);
        let crowds_l2 = shape.row_pairs() > shape.pairs_in(limits.l2_bytes * 5 / 8);
        let plan = Self {
            shape,
            rows,
            columns,
            early_admission: shape.groups() > columns.resident * limits.multiprocessors,
            interleaved_pairs: if shape.group_width == 2 { 2 } else { 1 },
            cached_pairs: if crowds_l2 { shape.pairs_in(limits.l2_bytes / 3) } else { 0 },
        };
        plan.can_run(limits).then_some(plan)
    }

    /// The block of the first group waits for the last, so another must be able to run beside it.
    pub(super) fn can_run(&self, limits: &Limits) -> bool {
        self.columns.resident * limits.multiprocessors >= 2
    }

    pub(crate) fn program(&self) -> Program {
        let defines = [
            ("ROW_RADIX", self.shape.row_radix),
            ("ROW_THREADS", self.rows.threads),
            ("ROW_BLOCKS", self.rows.resident),
            ("ROW_HALVES", self.rows.halves.into()),
            ("COLUMN_RADIX", self.shape.column_radix),
            ("COLUMN_THREADS", self.columns.threads),
            ("COLUMN_BLOCKS", self.columns.resident),
            ("COLUMN_HALVES", self.columns.halves.into()),
            ("GROUP_WIDTH", self.shape.group_width),
            ("EARLY_ADMISSION", self.early_admission.into()),
            ("INTERLEAVED_PAIRS", self.interleaved_pairs),
            ("CACHED_PAIRS", self.cached_pairs),
        ];
        Program::new(
            minim_kernels::FUSED,
            &defines,
            &["rows", "columns_begin", "columns", "columns_end"],
        )
    }

    pub(crate) fn multiplying_program(&self) -> Program {
        let kernels = &["rows_keep", "rows_multiply"];
        Program::new(minim_kernels::MULTIPLY, &self.program().defines, kernels)
    }

    /// The size of the matrix in memory, with its unused half pairs.
    pub(crate) fn matrix_points(&self) -> usize {
        (self.shape.row_pairs().next_multiple_of(self.interleaved_pairs) * 2 * self.shape.columns())
            as usize
    }

    pub(crate) fn rows_grid(&self) -> Grid {
        self.rows.grid(self.shape.row_pairs())
    }

    pub(crate) fn columns_grid(&self) -> Grid {
        self.columns.grid(self.shape.groups())
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { shape, rows, columns, interleaved_pairs, cached_pairs, .. } = self;
        let overlap = if self.early_admission { "overlapped" } else { "in turn" };
        write!(
            formatter,
            "{}, rows {rows}, columns {columns}, {overlap}, pairs by {interleaved_pairs}, \
             {cached_pairs} kept in L2",
            shape.length()
        )
    }
}

impl fmt::Display for Block {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let halves = if self.halves { " in halves" } else { "" };
        write!(formatter, "{}×{}{halves}", self.resident, self.threads)
    }
}

impl Block {
    fn new(tile: Tile, limits: &Limits) -> Option<Self> {
        let threads = Self::fewest_threads(tile);
        let by_registers = Self::most_by_registers(threads, LEAST_REGISTERS, limits);
        let candidate = |halves: bool| {
            let block = Self::sized(tile, threads, 1, halves);
            let resident = block.most_by_memory(limits).min(by_registers.clamp(1, MOST_RESIDENT));
            (resident > 0).then_some(Self { resident, ..block })
        };
        // Halves cost barriers, so they are used only to fit at all or to fit more blocks.
        [true, false].into_iter().filter_map(candidate).max_by_key(|block| block.resident)
    }

    /// The outer pass takes its 256 butterflies in a power of two of rounds.
    pub(super) fn fewest_threads(tile: Tile) -> u32 {
        let rounds = 1 << (MOST_OUTER_POINTS / tile.radix).clamp(1, 8).ilog2();
        (16 * tile.slabs()).max(256 / rounds)
    }

    pub(super) fn sized(tile: Tile, threads: u32, resident: u32, halves: bool) -> Self {
        let cell_bytes = if halves { POINT_BYTES / 2 } else { POINT_BYTES };
        let shared_bytes = 16 * (16 * tile.slabs() + 1) * cell_bytes + TICKET_BYTES;
        Self { threads, resident, halves, shared_bytes }
    }

    /// How many blocks of `threads` a multiprocessor holds, with `registers` for each thread. Its
    /// registers lie in quarters, and a warp cannot span two.
    pub(super) fn most_by_registers(threads: u32, registers: u32, limits: &Limits) -> u32 {
        let warps_in_a_quarter = limits.registers_per_multiprocessor / 4 / (32 * registers);
        4 * warps_in_a_quarter / (threads / 32)
    }

    /// How many such blocks a multiprocessor's shared memory holds.
    pub(super) fn most_by_memory(self, limits: &Limits) -> u32 {
        if self.shared_bytes > limits.shared_bytes_per_block {
            return 0;
        }
        (limits.shared_bytes_per_multiprocessor / (self.shared_bytes + RESERVED_BYTES)).max(1)
    }

    fn grid(self, blocks: u32) -> Grid {
        let mut grid = Grid::new(blocks, self.threads);
        (grid.shared_bytes, grid.overlaps) = (self.shared_bytes, true);
        grid
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fused::SHAPES;

    #[test]
    fn every_length_fits_every_supported_card() {
        for limits in [Limits::H100, Limits::RTX_4090, Limits::RTX_2080] {
            for shape in SHAPES {
                let plan = Plan::for_shape(*shape, &limits).unwrap();
                for block in [plan.rows, plan.columns] {
                    assert!(
                        block.shared_bytes * block.resident
                            <= limits.shared_bytes_per_multiprocessor,
                        "{plan:?}"
                    );
                    assert!(block.threads * block.resident <= 1024, "{plan:?}");
                    assert!(!block.halves || limits != Limits::H100, "{plan:?}");
                }
            }
        }
    }

    #[test]
    fn a_device_that_holds_one_block_gets_no_plan() {
        let mut limits = Limits::H100;
        limits.multiprocessors = 1;
        assert!(Plan::new(Length(18 << 20), &limits).is_none());
        assert!(Plan::new(Length(8 << 20), &limits).is_some());
    }
}
