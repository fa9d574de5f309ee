//! The fused kernels: every radix, every way of planning them, and the hand-off of carries.

use std::collections::BTreeSet;
use std::rc::Rc;

use minim_gpu::{Backend, Limits};
use minim_shim::Shim;

use super::*;
use crate::fused::{Plan, SHAPES, Shape};
use crate::weighted::WeightedEngine;
use crate::{EngineKind, Suspicion};

fn engine(shim: Shim, layout: WordLayout, plan: &Plan) -> WeightedEngine {
    WeightedEngine::planned(&(Rc::new(shim) as Rc<dyn Backend>), layout.exponent, plan).unwrap()
}

fn assert_plan_matches_gmp(plan: &Plan, range: std::ops::RangeInclusive<u64>, iterations: u64) {
    for layout in both_ends(range, plan.shape.length()) {
        let mut engine = engine(Shim::new(Limits::H100), layout, plan);
        let start = Residue::pseudorandom(layout.exponent, 11);
        assert_matches_gmp(&mut engine, &start, layout.exponent.get() / 7, iterations);
    }
}

/// Each tile that a shipped length uses, in a matrix whose other side is short.
fn assert_each_tile_matches_gmp(small_shape: fn(&Shape) -> (u32, u32, u32)) {
    for (row_radix, column_radix, group_width) in
        SHAPES.iter().map(small_shape).collect::<BTreeSet<_>>()
    {
        let shape = Shape { row_radix, column_radix, group_width, most_bits: 0.0 };
        // The range is that of the nearest shipped length, which is at least as long.
        let words = u64::from(shape.length().words());
        let next =
            SHAPES.iter().map(Shape::length).find(|&length| length >= shape.length()).unwrap();
        let (least, most) = EngineKind::Fused.exponents(next).unwrap().into_inner();
        let scaled = |exponent: u64| exponent * words / u64::from(next.words());
        assert_plan_matches_gmp(
            &Plan::for_shape(shape, &Limits::H100).unwrap(),
            scaled(least)..=scaled(most),
            3,
        );
    }
}

#[test]
fn every_row_radix_matches_gmp_at_both_ends_of_its_range() {
    assert_each_tile_matches_gmp(|shape| (shape.row_radix, 2, 8));
}

#[test]
fn every_column_radix_matches_gmp_at_both_ends_of_its_range() {
    assert_each_tile_matches_gmp(|shape| (2, shape.column_radix, shape.group_width));
}

#[test]
fn the_length_of_the_main_job_matches_gmp_as_planned_for_each_card() {
    let length = Length(1344 << 10);
    for limits in [Limits::H100, Limits::RTX_2080] {
        assert_plan_matches_gmp(
            &Plan::new(length, &limits).unwrap(),
            EngineKind::Fused.exponents(length).unwrap(),
            3,
        );
    }
}

#[test]
fn halves_fit_the_largest_tiles_into_turings_shared_memory() {
    for (row_radix, column_radix) in [(24, 2), (3, 24), (9, 10)] {
        let shape = Shape { row_radix, column_radix, group_width: 8, most_bits: 0.0 };
        let plan = Plan::for_shape(shape, &Limits::RTX_2080).unwrap();
        assert!(plan.rows.halves || plan.columns.halves);
        let [_, layout] = both_ends(2..=19 * u64::from(shape.length().words()), shape.length());
        let mut engine = engine(Shim::new(Limits::RTX_2080), layout, &plan);
        assert_matches_gmp(&mut engine, &Residue::pseudorandom(layout.exponent, 11), 1, 3);
    }
}

#[test]
fn products_match_gmp_with_odd_radices_turns_halves_and_interleaved_rows() {
    // The second has the rows and the layout of 8M words.
    for (row_radix, group_width, limits) in [
        (7, 4, Limits::H100),
        (16, 2, Limits::H100),
        (21, 8, Limits::H100),
        (21, 8, Limits::RTX_2080),
    ] {
        let shape = Shape { row_radix, column_radix: 2, group_width, most_bits: 0.0 };
        let plan = Plan::for_shape(shape, &limits).unwrap();
        let [_, layout] = both_ends(2..=19 * u64::from(shape.length().words()), shape.length());
        assert_multiplies(&mut engine(Shim::new(limits), layout, &plan), layout.exponent);
    }
}

#[test]
fn the_least_bits_per_word_stay_stable_where_runs_are_shortest() {
    let shape = Shape { row_radix: 2, column_radix: 2, group_width: 2, most_bits: 0.0 };
    let range = EngineKind::Fused.exponents(shape.length()).unwrap();
    let [layout, _] = both_ends(range, shape.length());
    let mut engine =
        engine(Shim::new(Limits::H100), layout, &Plan::for_shape(shape, &Limits::H100).unwrap());
    let health =
        assert_matches_gmp(&mut engine, &Residue::pseudorandom(layout.exponent, 11), 1, 60);
    assert!(health.roundoff < 1e-4, "{health:?}");
}

#[test]
fn the_two_lands_in_the_right_word_wherever_the_shift_puts_it() {
    let layout = WordLayout { exponent: Exponent::new(600_011).unwrap(), length: Length(32 << 10) };
    let mut engine =
        engine(Shim::new(Limits::H100), layout, &Plan::new(layout.length, &Limits::H100).unwrap());
    let (start, p) = (Residue::pseudorandom(layout.exponent, 5), layout.exponent.get());
    // One step takes the 2 to bit 2 * shift + 1: these give the first, the last and many between.
    for shift in [0, p / 2, p - 1, p / 2 - 1].into_iter().chain((1..60).map(|step| step * 10_007)) {
        assert_matches_gmp(&mut engine, &start, shift, 1);
    }
}

#[test]
fn carries_wider_than_32_bits_cross_between_blocks() {
    let layout =
        WordLayout { exponent: Exponent::new(8_126_473).unwrap(), length: Length(512 << 10) };
    let plan = Plan::new(layout.length, &Limits::H100).unwrap();
    let mut engine = engine(Shim::new(Limits::H100), layout, &plan);
    // Digits that mirror each other about a word add up there instead of cancelling. The peak is
    // put in the last word of a run, and then of the whole number, whose carry wraps around.
    let (words, signs) =
        (layout.words() as usize, Residue::pseudorandom(layout.exponent, 9).to_le_bytes());
    for peak in [8 * 1000 + 7, words - 1] {
        let sign = |word: usize| {
            if signs[word.min((peak + words - word) % words)] & 1 == 0 { 1 } else { -1 }
        };
        let digits: Vec<i32> = layout
            .word_bits()
            .enumerate()
            .map(|(word, bits)| sign(word) * ((1 << (bits - 1)) - 1))
            .collect();
        let at_peak: f64 = (0..words)
            .map(|word| f64::from(digits[word]) * f64::from(digits[(peak + words - word) % words]))
            .sum();
        assert!(at_peak / 2_f64.powi(16) > 2_f64.powi(31), "{at_peak}");
        assert_matches_gmp(&mut engine, &layout.join(&digits), 0, 2);
    }
}

#[test]
fn a_block_that_waits_in_vain_gives_up_and_says_so() {
    let layout = WordLayout { exponent: Exponent::new(600_011).unwrap(), length: Length(32 << 10) };
    let one_at_a_time = Shim::new(Limits::H100).with_resident_blocks(1);
    let mut engine =
        engine(one_at_a_time, layout, &Plan::new(layout.length, &Limits::H100).unwrap());
    engine.load(&Residue::pseudorandom(layout.exponent, 5)).unwrap();
    assert_eq!(engine.square(3, Step::Square).unwrap().suspicion, Some(Suspicion::Stalled));
}

#[test]
fn columns_whose_slabs_take_turns_need_three_blocks_at_once() {
    let shape = Shape { row_radix: 2, column_radix: 18, group_width: 8, most_bits: 0.0 };
    let plan = Plan::for_shape(shape, &Limits::H100).unwrap();
    assert!(plan.columns.threads < shape.column_tile().seats());
    let [_, layout] = both_ends(2..=18 * u64::from(shape.length().words()), shape.length());
    let start = Residue::pseudorandom(layout.exponent, 5);
    let holding =
        |blocks| engine(Shim::new(Limits::H100).with_resident_blocks(blocks), layout, &plan);
    assert_matches_gmp(&mut holding(3), &start, 1, 3);
    let mut crowded = holding(2);
    crowded.load(&start).unwrap();
    assert_eq!(crowded.square(1, Step::Square).unwrap().suspicion, Some(Suspicion::Stalled));
}
