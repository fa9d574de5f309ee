//! The three parts of each word's position and weight. carry.cuh says how they combine.

use bytemuck::{Pod, Zeroable};
use minim_gpu::{Backend, Buffer, Error};

use super::Shape;
use crate::layout::WordLayout;
use crate::precise::powers_of_two;

/// Mirrors `Part` in carry.cuh.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Part {
    unweight_and_weight: [f64; 2],
    position: u64,
}

/// Mirrors `Weights` in carry.cuh.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct WeightArgument {
    words: [Part; 32],
    threads: u64,
    groups: u64,
    step: u64,
}

pub(super) struct Weights {
    pub(super) argument: WeightArgument,
    _tables: [Buffer<Part>; 2],
}

impl Weights {
    pub(super) fn upload(
        gpu: &dyn Backend,
        layout: WordLayout,
        shape: &Shape,
    ) -> Result<Self, Error> {
        let (p, length) = (layout.exponent.get(), u64::from(layout.words()));
        // The part for a word that lies `along` words into a run which begins at word `start`.
        let part = |start: u32, along: u32, scale: u32| {
            let numerator = u64::from(start) * p % length + u64::from(along) * p;
            Part {
                unweight_and_weight: powers_of_two(numerator, length, scale),
                position: ((u128::from(numerator) << 52) / u128::from(length)) as u64,
            }
        };

        let (radix, row_words, run_words) =
            (shape.column_radix, 2 * shape.columns(), 2 * shape.group_width);
        let of_thread =
            |thread| part((thread / 16 + thread % 16 * radix) * row_words, 0, shape.points());
        let of_group = |group| part(group * run_words, 0, 1);
        let of_word = |word| part(word / run_words * 16 * radix * row_words, word % run_words, 1);
        let threads = Buffer::holding(gpu, &(0..16 * radix).map(of_thread).collect::<Vec<_>>())?;
        let groups = Buffer::holding(gpu, &(0..shape.groups()).map(of_group).collect::<Vec<_>>())?;
        let argument = WeightArgument {
            words: std::array::from_fn(|word| of_word(word as u32)),
            threads: threads.address(),
            groups: groups.address(),
            step: of_word(1).position,
        };
        Ok(Self { argument, _tables: [threads, groups] })
    }
}
