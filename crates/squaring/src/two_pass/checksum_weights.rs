//! The weights of the carry checksum for a thread's slot and for its group. Those of its own words are
//! among each number system's tables.

use minim_gpu::Error;

use super::argument::Argument;
use super::shape::Shape;
use crate::checksum::Modular;

/// Appends the two tables of `Checksum` in checksum.cuh, given the factor for the first word of a slot
/// and for that of a group.
pub(super) fn push(
    columns: &mut Argument,
    shape: Shape,
    of_slot: impl Fn(u32) -> Modular,
    of_group: impl Fn(u32) -> Modular,
) -> Result<(), Error> {
    let of_slot =
        |slot| (of_slot(shape.first_word_of_slot(slot)) * Modular::of(1_i128 << 96)).centred();
    let of_group = |group| of_group(group * shape.run_length()).centred();
    columns.push_table(&(0..shape.column_tile().slots()).map(of_slot).collect::<Vec<_>>())?;
    columns.push_table(&(0..shape.groups()).map(of_group).collect::<Vec<_>>())
}
