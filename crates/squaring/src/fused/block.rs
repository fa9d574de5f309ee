//! Fitting one kernel's tile to a multiprocessor: threads, registers and shared memory.

use std::fmt;

use minim_gpu::{Grid, Limits};
use serde::{Deserialize, Serialize};

use super::shapes::{POINT_BYTES, Tile};

/// A further resident block pays for a few spills, down to this many registers a thread.
const LEAST_REGISTERS: u32 = 112;

/// Four blocks are enough to hide each other's barriers.
const MOST_RESIDENT: u32 = 4;

/// The most points that a thread can hold across the outer pass's rounds, with 128 registers and
/// with 168.
pub(super) const OUTER_POINTS: [u32; 2] = [20, 24];

/// The outer pass has this many butterflies.
pub(super) const OUTER_THREADS: u32 = 256;

/// The shared memory that the driver keeps for itself in each block.
const RESERVED_BYTES: u32 = 1024;

/// The columns kernel keeps its ticket after its tile.
const TICKET_BYTES: u32 = 16;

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

impl Block {
    /// Turns cost some waiting, so they are used only to fit more blocks.
    pub(super) fn new(tile: Tile, limits: &Limits) -> Option<Self> {
        let threads = [Self::usual_threads(tile).min(OUTER_THREADS), Self::usual_threads(tile)];
        let blocks = threads.into_iter().filter_map(|threads| Self::of(tile, threads, limits));
        blocks.max_by_key(|block| block.resident)
    }

    /// Blocks of `threads`, as many as fit in comfort.
    pub(super) fn of(tile: Tile, threads: u32, limits: &Limits) -> Option<Self> {
        let by_registers = Self::most_by_registers(threads, LEAST_REGISTERS, limits);
        let candidate = |block: Self| {
            let resident = block.most_by_memory(limits).min(by_registers.clamp(1, MOST_RESIDENT));
            (resident > 0).then_some(Self { resident, ..block })
        };
        // Halves cost barriers, so they are used only to fit at all or to fit more blocks.
        let blocks = Self::layouts(tile, threads, 1).rev().filter_map(candidate);
        blocks.max_by_key(|block| block.resident)
    }

    /// The threads that fill every seat, and hold at most `outer_points` each in the outer pass.
    /// That pass takes its butterflies in a power of two of rounds.
    pub(super) fn threads_holding(tile: Tile, outer_points: u32) -> u32 {
        let rounds = 1 << (outer_points / tile.radix).clamp(1, 8).ilog2();
        tile.seats().max(OUTER_THREADS / rounds)
    }

    /// Radix 12 alone gains by holding more: its two blocks then have no idle warps.
    fn usual_threads(tile: Tile) -> u32 {
        Self::threads_holding(tile, OUTER_POINTS[usize::from(tile.radix == 12)])
    }

    /// With whole points, and then in halves. A slab that waits for its turn needs its whole points.
    pub(super) fn layouts(
        tile: Tile,
        threads: u32,
        resident: u32,
    ) -> impl DoubleEndedIterator<Item = Self> {
        let ways =
            [false, true].into_iter().filter(move |halves| !halves || threads >= tile.seats());
        ways.map(move |halves| Self::sized(tile, threads, resident, halves))
    }

    fn sized(tile: Tile, threads: u32, resident: u32, halves: bool) -> Self {
        let cell_bytes = if halves { POINT_BYTES / 2 } else { POINT_BYTES };
        let shared_bytes = 16 * (tile.seats() + 1) * cell_bytes + TICKET_BYTES;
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

    pub(super) fn grid(self, blocks: u32) -> Grid {
        let mut grid = Grid::new(blocks, self.threads);
        (grid.shared_bytes, grid.overlaps) = (self.shared_bytes, true);
        grid
    }
}

impl fmt::Display for Block {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let halves = if self.halves { " in halves" } else { "" };
        write!(formatter, "{}×{}{halves}", self.resident, self.threads)
    }
}
