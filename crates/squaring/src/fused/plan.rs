//! Fitting a shape to a device: its blocks, their overlap, and the use of L2.
//!
//! The rules of thumb here were measured on an H100. Tuning starts from them on any card.

use std::fmt;

use minim_gpu::{Grid, Limits, Program};
use serde::{Deserialize, Serialize};

use super::block::Block;
use super::shapes::Shape;
use crate::Length;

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

impl Plan {
    /// The plan for `length`, if `fused` has that length and the device has room for it.
    pub(crate) fn new(length: Length, limits: &Limits) -> Option<Self> {
        Self::for_shape(Shape::of(length)?, limits)
    }

    pub(crate) fn for_shape(shape: Shape, limits: &Limits) -> Option<Self> {
        let (rows, columns) =
            (Block::new(shape.row_tile(), limits)?, Block::new(shape.column_tile(), limits)?);
        // A smaller matrix stays in L2 unaided, and of a larger one too little would stay.
        let [fitting, hopeless] =
            [5, 14].map(|eighths| shape.pairs_in(limits.l2_bytes * eighths / 8));
        let crowds_l2 = (fitting + 1..hopeless).contains(&shape.row_pairs());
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

    /// The first group's block waits for the last's, and holds up one more for each further turn.
    /// Another must be able to run beside them.
    pub(super) fn can_run(&self, limits: &Limits) -> bool {
        let turns = self.shape.column_tile().seats().div_ceil(self.columns.threads);
        self.columns.resident * limits.multiprocessors > turns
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
    fn a_device_that_holds_too_few_blocks_gets_no_plan() {
        let mut limits = Limits::H100;
        limits.multiprocessors = 1;
        assert!(Plan::new(Length(18 << 20), &limits).is_none());
        assert!(Plan::new(Length(8 << 20), &limits).is_some());
    }
}
