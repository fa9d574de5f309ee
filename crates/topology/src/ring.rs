//! The best ring: the one whose weakest link is strongest and, among those, whose links add up to
//! the most.
//!
//! Up to 16 GPUs it is exact, by the Held-Karp recurrence over subsets, in 2^n n^2 steps. Beyond,
//! greedy rings from every start are improved by reversing segments of them (2-opt).

use std::cmp::Reverse;

use itertools::Itertools;

use crate::{Link, LinkKind, Topology};

const MAX_EXACT: usize = 16;

/// The strength of the link between each two positions. It is symmetric.
type Strengths = [Vec<u32>];

impl Topology {
    /// Each GPU's index once, in the order of the best ring, from the first GPU.
    pub fn ring(&self) -> Vec<usize> {
        let positions = 0..self.gpus.len();
        let between = |a, b| match a == b {
            true => 0,
            false => strength(self.link_at(a, b)).min(strength(self.link_at(b, a))),
        };
        let strengths: Vec<Vec<u32>> =
            positions.clone().map(|a| positions.clone().map(|b| between(a, b)).collect()).collect();
        best(&strengths).into_iter().map(|position| self.gpus[position].index).collect()
    }
}

/// Ranks the PCIe distances, and puts NVLink and XGMI well above them all.
fn strength(link: &Link) -> u32 {
    match link.kind {
        LinkKind::Unknown => 0,
        LinkKind::Sys => 1,
        LinkKind::Node | LinkKind::Pcie => 2,
        LinkKind::Phb => 3,
        LinkKind::Pxb => 4,
        LinkKind::Pix => 5,
        LinkKind::Xgmi => 100,
        LinkKind::NvLink => 100 * u32::from(link.nvlinks.unwrap_or(1)),
    }
}

fn best(strengths: &Strengths) -> Vec<usize> {
    let count = strengths.len();
    let mut ring = match count {
        0..=3 => return (0..count).collect(),
        4..=MAX_EXACT => exact(strengths),
        _ => (0..count)
            .map(|start| two_opt(strengths, greedy(strengths, start)))
            .min_by_key(|ring| Reverse(score(strengths, ring)))
            .expect("there is a start"),
    };
    let first = ring.iter().position(|&position| position == 0).expect("a ring has every GPU");
    ring.rotate_left(first);
    if ring[1] > ring[count - 1] {
        ring[1..].reverse();
    }
    ring
}

/// A ring's weakest link, and the sum of its links.
fn score(strengths: &Strengths, ring: &[usize]) -> (u32, u32) {
    let links = ring.iter().circular_tuple_windows().map(|(&a, &b)| strengths[a][b]);
    links.fold((u32::MAX, 0), |(weakest, sum), link| (weakest.min(link), sum + link))
}

/// The two aims take a pass each: a path that leads in both can still lose its lead in the first
/// to a later link, and then trail in the second.
fn exact(strengths: &Strengths) -> Vec<usize> {
    let widest = held_karp(strengths, u32::MAX, |weakest, link| Some(weakest.min(link)));
    let (floor, _) = score(strengths, &widest);
    held_karp(strengths, 0, |sum, link| (link >= floor).then_some(sum + link))
}

/// The ring of greatest value. `extend` gives a path's value after one more link, or forbids the
/// link; it must leave some ring possible.
fn held_karp(
    strengths: &Strengths,
    empty: u32,
    extend: impl Fn(u32, u32) -> Option<u32>,
) -> Vec<usize> {
    // Paths start at the last position. `values[set][end]` is the best that visits just `set`.
    let home = strengths.len() - 1;
    let mut values = vec![[None; MAX_EXACT]; 1 << home];
    values[0][home] = Some(empty);
    let best_step = |values: &[Option<u32>; MAX_EXACT], to: usize| {
        let step = |from: usize| Some((extend(values[from]?, strengths[from][to])?, from));
        (0..=home).filter_map(step).max()
    };
    for set in 1..values.len() {
        for end in (0..home).filter(|end| set >> end & 1 == 1) {
            values[set][end] = best_step(&values[set ^ 1 << end], end).map(|(value, _)| value);
        }
    }
    let (mut ring, mut set) = (vec![home], values.len() - 1);
    while set != 0 {
        let (_, from) = best_step(&values[set], ring[ring.len() - 1]).expect("a ring is possible");
        ring.push(from);
        set ^= 1 << from;
    }
    ring
}

fn greedy(strengths: &Strengths, start: usize) -> Vec<usize> {
    let mut ring: Vec<usize> = (0..strengths.len()).collect();
    ring.rotate_left(start);
    for next in 1..ring.len() {
        let from = &strengths[ring[next - 1]];
        let nearest = (next..ring.len()).min_by_key(|&position| Reverse(from[ring[position]]));
        ring.swap(next, nearest.unwrap_or(next));
    }
    ring
}

/// Swaps two links for two others while that raises the weaker, or else the stronger. Each swap
/// raises the sorted list of all links, so the loop ends.
fn two_opt(strengths: &Strengths, mut ring: Vec<usize>) -> Vec<usize> {
    let sorted = |a: u32, b: u32| (a.min(b), a.max(b));
    let (count, mut has_swapped) = (ring.len(), true);
    while std::mem::take(&mut has_swapped) {
        for i in 0..count {
            for j in i + 2..count {
                let (a, b, c, d) = (ring[i], ring[i + 1], ring[j], ring[(j + 1) % count]);
                if sorted(strengths[a][c], strengths[b][d])
                    > sorted(strengths[a][b], strengths[c][d])
                {
                    ring[i + 1..=j].reverse();
                    has_swapped = true;
                }
            }
        }
    }
    ring
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::ordered_pairs;

    fn random(rng: &mut fastrand::Rng, count: usize, levels: &[u32]) -> Vec<Vec<u32>> {
        let mut strengths = vec![vec![0; count]; count];
        for (a, b) in ordered_pairs(count) {
            let level = levels[rng.usize(..levels.len())];
            (strengths[a][b], strengths[b][a]) = (level, level);
        }
        strengths
    }

    /// The weakest link and the sum, after checking that `ring` has each position once.
    fn judge(strengths: &Strengths, ring: &[usize]) -> (u32, u32) {
        let count = strengths.len();
        assert!(ring.len() == count && (0..count).all(|position| ring.contains(&position)));
        let links = (0..count).map(|i| strengths[ring[i]][ring[(i + 1) % count]]);
        (links.clone().min().unwrap(), links.sum())
    }

    #[test]
    fn rings_equal_brute_force() {
        let mut rng = fastrand::Rng::with_seed(1);
        for trial in 0..450 {
            let count = 1 + trial % 9;
            let levels = [0, 1, 2, 3, 4, 5, 100, 200, 1800];
            let used = rng.usize(2..=levels.len());
            let strengths = random(&mut rng, count, &levels[..used]);
            let rings = (1..count).permutations(count - 1).map(|rest| [vec![0], rest].concat());
            let expected = rings.map(|ring| judge(&strengths, &ring)).max().unwrap();
            assert_eq!(judge(&strengths, &best(&strengths)), expected, "{strengths:?}");
        }
    }

    #[test]
    fn a_planted_ring_is_found_on_both_sides_of_the_exact_limit() {
        let mut rng = fastrand::Rng::with_seed(2);
        for count in [16, 17, 32, 128] {
            let mut strengths = random(&mut rng, count, &[1, 2, 5]);
            let mut planted = Vec::from_iter(0..count);
            rng.shuffle(&mut planted);
            for i in 0..count {
                let (a, b) = (planted[i], planted[(i + 1) % count]);
                (strengths[a][b], strengths[b][a]) = (100, 100);
            }
            assert_eq!(judge(&strengths, &best(&strengths)), (100, 100 * count as u32));
        }
    }

    #[test]
    fn the_heuristic_mends_the_weak_link_that_greed_leaves() {
        // Positions on a line, weaker with distance. Every ring spans the line twice, and the best
        // goes out by the even positions and back by the odd, never skipping more than one.
        let row = |a: usize| (0..20).map(|b| 100 - a.abs_diff(b) as u32).collect();
        let strengths: Vec<Vec<u32>> = (0..20).map(row).collect();
        assert_eq!(judge(&strengths, &best(&strengths)), (98, 20 * 100 - 2 * 19));
    }
}
