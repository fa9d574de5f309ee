//! One kernel's tables of twiddle factors. twiddles.cuh and `Tables` in tile.cuh give their order.

use bytemuck::{Pod, Zeroable};
use minim_gpu::{Backend, Buffer, Error};

use super::shapes::Tile;
use crate::precise::Root;

/// Mirrors `Tables` in tile.cuh.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct TableAddresses([u64; 5]);

pub(super) struct Twiddles([Buffer<[f64; 2]>; 5]);

impl Twiddles {
    /// The tables for `lines` lines of a matrix of `points` points. Line l is twisted by the l-th
    /// root of unity of the whole transform.
    pub(super) fn upload(
        gpu: &dyn Backend,
        tile: Tile,
        lines: u32,
        points: u32,
    ) -> Result<Self, Error> {
        let (radix, inner, places) = (tile.radix, tile.inner(), tile.places());
        let root = |numerator: u32, denominator: u32| Root {
            numerator: numerator.into(),
            denominator: denominator.into(),
        };
        let of_line = |numerator| root(numerator, tile.line_length());

        let line_entries = |line| {
            let twist = root(line, points);
            let outer = twiddles(radix, twist.power(places.into())).into_iter().map(Root::slant);
            outer.chain(
                (0..places.ilog2()).map(move |doublings| twist.power(1 << doublings).cartesian()),
            )
        };
        let lines: Vec<[f64; 2]> = (0..lines).flat_map(line_entries).collect();
        let middle_in =
            table(16, (0..tile.slabs()).map(|slab| of_line(slab * inner)), Root::cartesian);
        let inner_twist = |thread| of_line(thread / 16 + radix * (thread % 16));
        let inner_in = table(inner, (0..tile.seats()).map(inner_twist), Root::cartesian);
        let middle_out = table(16, (0..inner).map(|place| root(place, places)), Root::slant);
        let outer_out = table(radix, (0..places).map(of_line), Root::slant);

        let upload = |table: Vec<[f64; 2]>| Buffer::holding(gpu, &table);
        Ok(Self([
            upload(lines)?,
            upload(middle_in)?,
            upload(inner_in)?,
            upload(middle_out)?,
            upload(outer_out)?,
        ]))
    }

    pub(super) fn addresses(&self) -> TableAddresses {
        TableAddresses(self.0.each_ref().map(Buffer::address))
    }
}

/// The twiddles of a DFT of `radix` with the given twist.
fn twiddles(radix: u32, twist: Root) -> Vec<Root> {
    let levels = radix.trailing_zeros();
    let (radix, odd) = (u64::from(radix), u64::from(radix >> levels));
    let odd_part = (1..odd).map(|power| twist.power(power << levels));
    let level = |level: u32| {
        let m = odd << level;
        (0..if level == 1 { m / 2 } else { m / 4 })
            .map(move |k| twist.power(radix / m).turned(k, m))
    };
    odd_part.chain((1..=levels).flat_map(level)).collect()
}

/// The twiddles for each of `twists`, ordered by twiddle first so that a warp's loads coalesce.
fn table(
    radix: u32,
    twists: impl Iterator<Item = Root>,
    form: fn(Root) -> [f64; 2],
) -> Vec<[f64; 2]> {
    let by_twist: Vec<Vec<Root>> = twists.map(|twist| twiddles(radix, twist)).collect();
    (0..by_twist[0].len())
        .flat_map(|index| by_twist.iter().map(move |roots| form(roots[index])))
        .collect()
}
