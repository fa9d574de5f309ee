//! The tables of the `hybrid` engine, which transforms each word twice: *roughly* by an FFT in FP32,
//! and *exactly* by a number-theoretic transform on complex numbers modulo a prime Q. The exact
//! result gives each word of the square modulo Q, and the rough one gives the multiple of Q.
//!
//! A row or a column of the matrix is a *line*, which a block transforms in three passes: outer, middle
//! and inner. shape.cuh defines their indices, and modular_twiddles.cuh gives each pass's twiddles in
//! terms of them. *Inward* and *outward* are a kernel's first and second transforms: for the rows the
//! forward one is inward, and for the columns the inverse is.

use std::{array, iter};

use bytemuck::{Pod, Zeroable};
use minim_gpu::Error;

use super::argument::Argument;
use super::prime_field::{Complex, PrimeField};
use super::shape::{Shape, Tile};
use super::{checksum_weights, float_twiddles};
use crate::checksum::{Checksum, Modular};
use crate::layout::WordLayout;

/// Laid out as `Weight` in hybrid/digits.cuh.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Weight {
    rough: f32,
    exact: i32,
}

/// Laid out as `SlotWeights` there.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct SlotWeights {
    unweight: f32,
    weight: f32,
    fraction: u32,
    padding: u32,
}

/// Laid out as `TwiddlePair` in modular_twiddles.cuh.
type TwiddlePair = [[i32; 2]; 2];

const ONE: Complex = [1, 0];

/// Appends `Twiddles` to both kernels' arguments, with the checksum's tables before it and `Weights`
/// after it for the columns.
pub(super) fn push_tables(
    rows: &mut Argument,
    columns: &mut Argument,
    shape: Shape,
    layout: WordLayout,
) -> Result<(), Error> {
    let field = PrimeField::for_points(shape.points());
    let tables = Tables {
        shape,
        layout,
        field,
        nth_root_of_two: field.nth_root_of_two(),
        checksum: Checksum::new(layout),
    };
    // A thread's sums are twice the true ones, and its words' own weights include its group's.
    let half = Modular::of(2).inverse();
    checksum_weights::push(
        columns,
        shape,
        |word| tables.checksum.weight(word) * half,
        |_| Modular::of(1),
    )?;
    float_twiddles::push::<f32>(rows, shape.row_tile(), shape.row_pairs(), shape.points())?;
    tables.push_row_twiddles(rows)?;
    float_twiddles::push::<f32>(columns, shape.column_tile(), shape.columns(), shape.points())?;
    tables.push_column_twiddles(columns)?;
    tables.push_weights(columns)
}

struct Tables {
    shape: Shape,
    layout: WordLayout,
    field: PrimeField,
    nth_root_of_two: Complex,
    checksum: Checksum,
}

impl Tables {
    fn push_row_twiddles(&self, argument: &mut Argument) -> Result<(), Error> {
        let (tile, lines) = (self.shape.row_tile(), 0..u64::from(self.shape.row_pairs()));
        let outer: Vec<_> = lines.clone().flat_map(|line| self.outer(tile, line)).collect();
        let middle: Vec<_> = lines.flat_map(|line| self.middle(tile, line)).collect();
        let inner = self.inner(tile, |_| ONE);
        let tables =
            [argument.upload(&outer)?, argument.upload(&middle)?, argument.upload(&inner)?];
        // The same tables serve both directions.
        argument.push([tables; 2]);
        Ok(())
    }

    fn push_column_twiddles(&self, argument: &mut Argument) -> Result<(), Error> {
        let (field, tile) = (&self.field, self.shape.column_tile());
        let weight = |slot| self.exact_weight(self.shape.first_word_of_slot(slot));
        // The FFTs multiply by the number of points, and the pointwise step divides by 2^32.
        let scale = field
            .times([self.shape.points().into(), 0], field.inverse([(1 << 32) % field.prime, 0]));
        let unweight = |slot| field.inverse(field.times(weight(slot), scale));
        let middle = argument.upload(&self.middle(tile, 0))?;
        let inward = argument.upload(&self.inner(tile, unweight))?;
        let outward = argument.upload(&self.inner(tile, weight))?;
        let no_outer = 0;
        argument.push([[no_outer, middle, inward], [no_outer, middle, outward]]);
        Ok(())
    }

    fn outer(&self, tile: Tile, line: u64) -> Vec<TwiddlePair> {
        let step = line * u64::from(tile.offsets());
        let first = |offset| self.field.root_of_unity(line * u64::from(offset));
        self.twiddles(tile.slices(), (0..tile.inner()).map(|offset| (first(offset), step)))
    }

    fn middle(&self, tile: Tile, line: u64) -> Vec<TwiddlePair> {
        let step = |slice| (line + self.in_line(tile, slice)) * u64::from(tile.inner());
        self.twiddles(16, (0..tile.slices()).map(|slice| (ONE, step(slice))))
    }

    fn inner(&self, tile: Tile, scale: impl Fn(u32) -> Complex) -> Vec<TwiddlePair> {
        let step = |slot| self.in_line(tile, tile.first_output(slot));
        self.twiddles(tile.inner(), (0..tile.slots()).map(|slot| (scale(slot), step(slot))))
    }

    /// The power of the whole transform's root of unity that is the `k`-th power of one line's.
    fn in_line(&self, tile: Tile, k: u32) -> u64 {
        u64::from(k) * u64::from(self.shape.points() / tile.line_length())
    }

    /// A table of `count` twiddles for each of `threads`, which yields a thread's first twiddle, and the
    /// power of the root of unity that takes each to the next. It is ordered by pair first, so that a warp's loads coalesce.
    fn twiddles(
        &self,
        count: u32,
        threads: impl Iterator<Item = (Complex, u64)>,
    ) -> Vec<TwiddlePair> {
        let series = |(first, step)| -> Vec<[i32; 2]> {
            let ratio = self.field.root_of_unity(step);
            iter::successors(Some(first), |&twiddle| Some(self.field.times(twiddle, ratio)))
                .map(|twiddle| twiddle.map(|part| self.field.constant(part)))
                .take(count as usize)
                .collect()
        };
        let by_thread: Vec<_> = threads.map(series).collect();
        (0..count as usize / 2)
            .flat_map(|pair| by_thread.iter().map(move |it| [it[2 * pair], it[2 * pair + 1]]))
            .collect()
    }

    fn push_weights(&self, argument: &mut Argument) -> Result<(), Error> {
        let (shape, field) = (self.shape, &self.field);
        let starts = (0..shape.groups()).map(|group| group * shape.run_length());
        let own_words =
            starts.clone().flat_map(|start| (0..32).map(move |i| start + shape.word_offset(i)));
        let both = |rough: f64, exact: Complex| Weight {
            rough: rough as f32,
            exact: field.constant(exact[0]),
        };
        // The kernel doubles a digit unless its weight wraps around, so the weights are halved.
        let half = field.inverse([2, 0]);
        let (unweights, weights): (Vec<_>, Vec<_>) = own_words
            .map(|word| {
                let (rough, exact) = (self.rough_weight(word), self.exact_weight(word));
                (
                    both(rough.recip(), field.inverse(exact)),
                    both(rough / 2.0, field.times(exact, half)),
                )
            })
            .unzip();
        argument.push_table(&unweights)?;
        argument.push_table(&weights)?;
        let in_checksum = |start| {
            array::from_fn::<_, 32, _>(|i| {
                self.checksum.weight(start + shape.word_offset(i as u32)).get()
            })
        };
        argument
            .push_table(&starts.clone().map(|start| [in_checksum(start); 2]).collect::<Vec<_>>())?;

        // Dividing by Q too leaves the rough result in multiples of Q.
        let scale = f64::from(shape.points()) * field.prime as f64;
        let of_slot = |word| SlotWeights {
            unweight: (self.rough_weight(word) * scale).recip() as f32,
            weight: self.rough_weight(word) as f32,
            fraction: self.fraction(word),
            padding: 0,
        };
        let slots = (0..shape.column_tile().slots()).map(|slot| shape.first_word_of_slot(slot));
        argument.push_table(&slots.map(of_slot).collect::<Vec<_>>())?;
        argument.push_table(&starts.map(|word| self.fraction(word)).collect::<Vec<_>>())?;
        argument.push(array::from_fn::<_, 32, _>(|i| self.fraction(shape.word_offset(i as u32))));
        // A word is big if its fraction, which is rounded up, is below this, which is rounded down.
        let big_below = (u64::from(self.layout.big_words()) << 32) / u64::from(self.layout.words());
        argument.push([self.layout.small_bits(), big_below as u32]);
        Ok(())
    }

    fn rough_weight(&self, word: u32) -> f64 {
        (f64::from(self.layout.weight_numerator(word)) / f64::from(self.layout.words())).exp2()
    }

    fn exact_weight(&self, word: u32) -> Complex {
        self.field.power(self.nth_root_of_two, self.layout.weight_numerator(word).into())
    }

    /// The logarithm of a word's weight in units of 2^-32, rounded up.
    fn fraction(&self, word: u32) -> u32 {
        let numerator = u64::from(self.layout.weight_numerator(word));
        (numerator << 32).div_ceil(self.layout.words().into()) as u32
    }
}
