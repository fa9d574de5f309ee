//! The lengths of `fused`, each as the shape of its matrix.

use serde::{Deserialize, Serialize};

use crate::Length;

pub(super) const POINT_BYTES: u32 = 16;

/// A matrix of complex points: 256 · `column_radix` / `group_width` rows of 128 · `row_radix`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Shape {
    pub(crate) row_radix: u32,
    pub(crate) column_radix: u32,
    /// How many adjacent columns a block takes.
    pub(crate) group_width: u32,
    /// The calibrated limit on bits per word. The arithmetic is the same on every card.
    pub(crate) most_bits: f64,
}

/// What one block transforms. Mirrors `Tile` in tile.cuh.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tile {
    pub(crate) radix: u32,
    pub(crate) lines: u32,
}

const fn shape(row_radix: u32, column_radix: u32, group_width: u32, most_bits: f64) -> Shape {
    Shape { row_radix, column_radix, group_width, most_bits }
}

/// From 1M up, each is the fastest on an H100 of the shapes tried for its length.
pub(crate) const SHAPES: &[Shape] = &[
    shape(2, 2, 8, 20.39),   // 32K
    shape(3, 2, 8, 20.14),   // 48K
    shape(2, 2, 4, 20.13),   // 64K
    shape(3, 2, 4, 19.94),   // 96K
    shape(4, 2, 4, 19.85),   // 128K
    shape(3, 4, 4, 19.65),   // 192K
    shape(4, 4, 4, 19.55),   // 256K
    shape(6, 4, 4, 19.40),   // 384K
    shape(4, 4, 2, 19.24),   // 512K
    shape(6, 4, 2, 19.11),   // 768K
    shape(8, 8, 4, 19.03),   // 1M
    shape(6, 6, 2, 18.89),   // 1152K
    shape(8, 10, 4, 18.95),  // 1280K
    shape(7, 12, 4, 18.91),  // 1344K
    shape(8, 12, 4, 18.86),  // 1536K
    shape(15, 14, 8, 18.81), // 1680K
    shape(7, 16, 4, 18.78),  // 1792K
    shape(8, 8, 2, 18.73),   // 2M
    shape(6, 12, 2, 18.62),  // 2304K
    shape(8, 10, 2, 18.66),  // 2560K
    shape(21, 8, 4, 18.64),  // 2688K
    shape(12, 16, 4, 18.52), // 3M
    shape(15, 14, 4, 18.52), // 3360K
    shape(8, 14, 2, 18.51),  // 3584K
    shape(15, 16, 4, 18.46), // 3840K
    shape(8, 16, 2, 18.47),  // 4M
    shape(9, 16, 2, 18.43),  // 4608K
    shape(16, 10, 2, 18.38), // 5M
    shape(12, 14, 2, 18.35), // 5376K
    shape(12, 16, 2, 18.29), // 6M
    shape(15, 14, 2, 18.24), // 6720K
    shape(16, 14, 2, 18.20), // 7M
    shape(15, 16, 2, 18.18), // 7680K
    shape(16, 16, 2, 18.19), // 8M
    shape(18, 16, 2, 18.14), // 9M
    shape(20, 16, 2, 18.08), // 10M
    shape(21, 16, 2, 18.08), // 10752K
    shape(16, 24, 2, 18.03), // 12M
    shape(18, 24, 2, 17.98), // 13824K
    shape(20, 24, 2, 17.93), // 15M
    shape(21, 24, 2, 17.89), // 16128K
    shape(24, 24, 2, 17.80), // 18M
];

impl Shape {
    pub(crate) fn of(length: Length) -> Option<Self> {
        SHAPES.iter().find(|shape| shape.length() == length).copied()
    }

    pub(crate) fn row_tile(&self) -> Tile {
        Tile { radix: self.row_radix, lines: 2 }
    }

    pub(crate) fn column_tile(&self) -> Tile {
        Tile { radix: self.column_radix, lines: self.group_width }
    }

    pub(crate) fn rows(&self) -> u32 {
        self.column_tile().line_length()
    }

    pub(crate) fn columns(&self) -> u32 {
        self.row_tile().line_length()
    }

    /// Rows 0 and rows / 2 are their own mirrors, and count as a pair each.
    pub(crate) fn row_pairs(&self) -> u32 {
        self.rows() / 2 + 1
    }

    /// How many pairs of rows fit in `bytes`.
    pub(super) fn pairs_in(&self, bytes: u64) -> u32 {
        (bytes / u64::from(2 * self.columns() * POINT_BYTES)) as u32
    }

    pub(crate) fn groups(&self) -> u32 {
        self.columns() / self.group_width
    }

    pub(crate) fn points(&self) -> u32 {
        self.rows() * self.columns()
    }

    pub(crate) fn length(&self) -> Length {
        Length(2 * self.points())
    }
}

impl Tile {
    /// The radix of the inner pass.
    pub(crate) fn inner(self) -> u32 {
        16 / self.lines
    }

    /// The points of one line in one slab.
    pub(crate) fn places(self) -> u32 {
        16 * self.inner()
    }

    /// The slabs in shared memory: an odd radix has a spare one.
    pub(crate) fn slabs(self) -> u32 {
        self.radix.next_multiple_of(2)
    }

    /// The threads that all the slabs need at once.
    pub(crate) fn seats(self) -> u32 {
        16 * self.slabs()
    }

    pub(crate) fn line_length(self) -> u32 {
        self.radix * self.places()
    }
}
