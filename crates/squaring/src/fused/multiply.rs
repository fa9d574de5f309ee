//! What the `fused` engine needs only to multiply: the kernels of multiply.cu, and room for the
//! spectrum of one factor.

use bytemuck::{Pod, Zeroable, bytes_of};
use minim_gpu::{Backend, Buffer, Error, Grid, Kernel};

use super::{Plan, RowsArgument};

/// Mirrors `Product` in multiply.cu.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Argument {
    rows: RowsArgument,
    spectrum: u64,
}

pub(crate) struct Multiplier {
    rows_keep: Box<dyn Kernel>,
    rows_multiply: Box<dyn Kernel>,
    grid: Grid,
    argument: Argument,
    _spectrum: Buffer<[f64; 2]>,
}

impl Multiplier {
    pub(super) fn new(gpu: &dyn Backend, plan: &Plan, rows: RowsArgument) -> Result<Self, Error> {
        let [rows_keep, rows_multiply] = plan.multiplying_program().kernels_on(gpu)?;
        let points = plan.shape.row_pairs() * plan.shape.row_tile().seats() * 16;
        let spectrum = Buffer::zeroed(gpu, points as usize)?;
        let mut grid = plan.rows_grid();
        grid.overlaps = false;
        let argument = Argument { rows, spectrum: spectrum.address() };
        Ok(Self { rows_keep, rows_multiply, grid, argument, _spectrum: spectrum })
    }

    pub(super) fn keep_rows(&self) -> Result<(), Error> {
        self.rows_keep.launch(self.grid, bytes_of(&self.argument))
    }

    pub(super) fn multiply_rows(&self) -> Result<(), Error> {
        self.rows_multiply.launch(self.grid, bytes_of(&self.argument))
    }
}
