//! The tables of the `fused` engine. fp64/digits.cuh says how the parts of a word's position combine.

use std::array;

use bytemuck::{Pod, Zeroable};
use minim_gpu::Error;

use super::argument::Argument;
use super::precise::powers_of_two;
use super::shape::Shape;
use super::{checksum_weights, float_twiddles};
use crate::checksum::Checksum;
use crate::layout::{WordLayout, balance};

/// Mirrors `Position`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Position {
    unweight_and_weight: [f64; 2],
    fixed_point: u64,
}

/// Appends `Twiddles` to both kernels' arguments, with the checksum's tables before it and `Weights`
/// after it for the columns.
pub(super) fn push_tables(
    rows: &mut Argument,
    columns: &mut Argument,
    shape: Shape,
    layout: WordLayout,
) -> Result<(), Error> {
    let (p, length) = (layout.exponent.get(), u64::from(layout.words()));
    // The checksum's counterpart of 2^-q, for the fraction of a position q.
    let checksum: Checksum = Checksum::new(layout);
    let part = |offset: u32| checksum.root_power((u64::from(offset) * p % length) as u32).inverse();
    checksum_weights::push(columns, shape, part, part)?;
    float_twiddles::push::<f64>(rows, shape.row_tile(), shape.row_pairs(), shape.points())?;
    float_twiddles::push::<f64>(columns, shape.column_tile(), shape.columns(), shape.points())?;

    // The part for a word that lies `along` words into a run which begins at word `start`.
    let position = |start: u32, along: u32, scale: u32| {
        let numerator = u64::from(start) * p % length + u64::from(along) * p;
        Position {
            unweight_and_weight: powers_of_two(numerator, length, scale),
            fixed_point: ((u128::from(numerator) << 52) / u128::from(length)) as u64,
        }
    };
    let of_slot = |slot| position(shape.first_word_of_slot(slot), 0, shape.points());
    let of_group = |group| position(group * shape.run_length(), 0, 1);
    let of_word = |i: u32| {
        let along = i % shape.run_length();
        position(shape.word_offset(i - along), along, 1)
    };
    columns.push(array::from_fn::<_, 32, _>(|i| of_word(i as u32)));
    columns.push(array::from_fn::<_, 32, _>(|i| {
        let (whole, whole_bits) =
            (part(shape.word_offset(i as u32)).centred(), of_word(i as u32).fixed_point >> 52);
        let (low, high) = balance(whole.into(), 13);
        [whole, low, high as i32].map(|it| f64::from(it) * 0.5_f64.powi(whole_bits as i32))
    }));
    columns.push_table(&(0..shape.column_tile().slots()).map(of_slot).collect::<Vec<_>>())?;
    columns.push_table(&(0..shape.groups()).map(of_group).collect::<Vec<_>>())?;
    columns.push(of_word(1).fixed_point);
    Ok(())
}
