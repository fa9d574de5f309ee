//! The `fused` engine: the two kernels of fused.cu, which cross memory twice an iteration.
//!
//! A [`Shape`] fixes the arithmetic for a length, and so its round-off. A [`Plan`] fits that shape
//! to a device. This file gives the kernels their buffers and launches them.

mod block;
mod multiply;
mod options;
mod plan;
mod shapes;
mod twiddles;
mod weights;

use std::rc::Rc;

use bytemuck::{Pod, Zeroable, bytes_of};
use minim_gpu::{Backend, Buffer, Kernel};

use multiply::Multiplier;
pub(crate) use plan::Plan;
pub(crate) use shapes::{SHAPES, Shape};
use twiddles::{TableAddresses, Twiddles};
use weights::{WeightArgument, Weights};

use crate::Error;
use crate::layout::WordLayout;
use crate::resident::{Exchange, Launches, Resident};

/// Mirrors `Rows` in rows.cuh.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct RowsArgument {
    matrix: u64,
    tables: TableAddresses,
}

/// Mirrors `Columns` in columns.cuh.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct ColumnsArgument {
    weights: WeightArgument,
    matrix: u64,
    words: u64,
    subtrahends: u64,
    status: u64,
    letters: u64,
    parcels: u64,
    tables: TableAddresses,
}

pub(crate) struct Fused {
    plan: Plan,
    rows: Box<dyn Kernel>,
    columns_begin: Box<dyn Kernel>,
    columns: Box<dyn Kernel>,
    columns_end: Box<dyn Kernel>,
    rows_argument: RowsArgument,
    columns_argument: ColumnsArgument,
    matrix: Buffer<[f64; 2]>,
    _mailboxes: (Buffer<u32>, Buffer<i64>),
    _tables: (Twiddles, Twiddles, Weights),
}

pub(crate) fn open(
    shared: &Rc<dyn Backend>,
    layout: WordLayout,
    plan: &Plan,
) -> Result<Resident<Fused>, Error> {
    let (gpu, shape) = (shared.as_ref(), &plan.shape);
    let [rows, columns_begin, columns, columns_end] = plan.program().kernels_on(gpu)?;
    let exchange = Exchange::new(gpu, layout)?;
    let matrix = Buffer::zeroed(gpu, plan.matrix_points())?;
    let slots = (shape.groups() * shape.rows()) as usize;
    let (letters, parcels) = (Buffer::zeroed(gpu, slots)?, Buffer::zeroed(gpu, slots)?);
    let row_twiddles = Twiddles::upload(gpu, shape.row_tile(), shape.row_pairs(), shape.points())?;
    let column_twiddles =
        Twiddles::upload(gpu, shape.column_tile(), shape.columns(), shape.points())?;
    let weights = Weights::upload(gpu, layout, shape)?;

    let launches = Fused {
        plan: plan.clone(),
        rows,
        columns_begin,
        columns,
        columns_end,
        rows_argument: RowsArgument { matrix: matrix.address(), tables: row_twiddles.addresses() },
        columns_argument: ColumnsArgument {
            weights: weights.argument,
            matrix: matrix.address(),
            words: exchange.words.address(),
            subtrahends: exchange.subtrahends.address(),
            status: exchange.status.address(),
            letters: letters.address(),
            parcels: parcels.address(),
            tables: column_twiddles.addresses(),
        },
        matrix,
        _mailboxes: (letters, parcels),
        _tables: (row_twiddles, column_twiddles, weights),
    };
    Resident::new(shared, exchange, launches)
}

impl Fused {
    fn rows_then(&self, columns: &dyn Kernel) -> Result<(), minim_gpu::Error> {
        self.rows.launch(self.plan.rows_grid(), bytes_of(&self.rows_argument))?;
        columns.launch(self.plan.columns_grid(), bytes_of(&self.columns_argument))
    }
}

impl Launches for Fused {
    type Multiplier = Multiplier;

    fn begin(&self) -> Result<(), minim_gpu::Error> {
        let mut grid = self.plan.columns_grid();
        grid.overlaps = false;
        self.columns_begin.launch(grid, bytes_of(&self.columns_argument))
    }

    fn spoil(&self) -> Result<(), minim_gpu::Error> {
        self.matrix.write(&[[f64::NAN; 2]])
    }

    fn iterate(&self) -> Result<(), minim_gpu::Error> {
        self.rows_then(self.columns.as_ref())
    }

    fn end(&self) -> Result<(), minim_gpu::Error> {
        self.rows_then(self.columns_end.as_ref())
    }

    fn multiplier(&self, gpu: &dyn Backend) -> Result<Multiplier, minim_gpu::Error> {
        Multiplier::new(gpu, &self.plan, self.rows_argument)
    }

    fn keep_factor(&self, multiplier: &Multiplier) -> Result<(), minim_gpu::Error> {
        multiplier.keep_rows()
    }

    fn end_product(&self, multiplier: &Multiplier) -> Result<(), minim_gpu::Error> {
        multiplier.multiply_rows()?;
        self.columns_end.launch(self.plan.columns_grid(), bytes_of(&self.columns_argument))
    }
}
