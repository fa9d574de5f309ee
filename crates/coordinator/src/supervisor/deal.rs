//! Dealing the classes of one search to devices of any speeds.
//!
//! Each device holds just enough classes to stay busy until it is next heard from, so it does as
//! much as its speed allows. At the end, one with too few repeats those that others hold last, and
//! the first answer counts: a slow device holds nobody back.

use std::collections::{BTreeMap, VecDeque};

/// A hand covers the slice that is running, the next, and the batches that are queued ahead.
const SLICES_IN_HAND: usize = 3;

pub(super) struct Deal {
    undealt: VecDeque<u32>,
    hands: BTreeMap<usize, Held>,
    /// A first guess at the classes in a slice.
    first_pace: usize,
}

struct Held {
    classes: Vec<u32>,
    /// The classes in its latest slice.
    pace: usize,
}

impl Deal {
    pub(super) fn new(classes: impl IntoIterator<Item = u32>, first_pace: usize) -> Self {
        Self { undealt: classes.into_iter().collect(), hands: BTreeMap::new(), first_pace }
    }

    /// The classes that `device` is to search, in order, topped up.
    pub(super) fn hand(&mut self, device: usize) -> &[u32] {
        let new = Held { classes: Vec::new(), pace: self.first_pace };
        let mut own = self.hands.remove(&device).unwrap_or(new);
        let wanted = (SLICES_IN_HAND * (own.pace + 1)).saturating_sub(own.classes.len());
        let fresh = wanted.min(self.undealt.len());
        own.classes.extend(self.undealt.drain(..fresh));
        for _ in fresh..wanted {
            let Some(class) = self.furthest_off(&own.classes) else { break };
            own.classes.push(class);
        }
        &self.hands.entry(device).or_insert(own).classes
    }

    /// Notes that `device` ended `classes` in a slice, and returns those that nobody had before.
    pub(super) fn finish(&mut self, device: usize, classes: &[u32]) -> Vec<u32> {
        let is_open = |class: &u32| {
            self.undealt.contains(class)
                || self.hands.values().any(|held| held.classes.contains(class))
        };
        let first: Vec<u32> = classes.iter().copied().filter(is_open).collect();
        self.undealt.retain(|class| !first.contains(class));
        self.hands
            .values_mut()
            .for_each(|held| held.classes.retain(|class| !first.contains(class)));
        self.hands.entry(device).and_modify(|held| held.pace = classes.len());
        first
    }

    /// Takes back the hands of devices that no longer work on the search.
    pub(super) fn keep_to(&mut self, stays: impl Fn(usize) -> bool) {
        let (kept, left): (BTreeMap<_, _>, _) =
            std::mem::take(&mut self.hands).into_iter().partition(|&(device, _)| stays(device));
        for class in left.into_values().flat_map(|held| held.classes).rev() {
            let is_held = kept.values().any(|held| held.classes.contains(&class));
            if !is_held && !self.undealt.contains(&class) {
                self.undealt.push_front(class);
            }
        }
        self.hands = kept;
    }

    /// Of the classes that others hold and are not `own`, the one that is likely to end last.
    fn furthest_off(&self, own: &[u32]) -> Option<u32> {
        let mut slices = BTreeMap::<u32, f64>::new();
        for held in self.hands.values() {
            for (before, &class) in held.classes.iter().enumerate() {
                let here = (before + 1) as f64 / (held.pace as f64 + 0.5);
                slices.entry(class).and_modify(|least| *least = least.min(here)).or_insert(here);
            }
        }
        for class in own {
            slices.remove(class);
        }
        slices.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(class, _)| class)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SLICE: f64 = 0.2;

    /// The time for 960 classes on devices of `speeds`, in classes a second, and each one's count.
    /// A device hears of a new hand only between slices, and the first is lost at `loss`.
    fn play(speeds: &[f64], loss: f64) -> (f64, Vec<usize>) {
        let (mut deal, mut now) = (Deal::new(0..960, 0), 0.0);
        let mut counts = vec![0; speeds.len()];
        // Each device's hand as it last heard, and the class that it is in the midst of.
        let mut hands: Vec<Vec<u32>> = (0..speeds.len()).map(|d| deal.hand(d).to_vec()).collect();
        let mut begun = vec![(0, 0.0); speeds.len()];
        while counts.iter().sum::<usize>() < 960 {
            now += SLICE;
            deal.keep_to(|device| device > 0 || now < loss);
            for device in usize::from(now >= loss)..speeds.len() {
                let hand = &mut hands[device];
                let carried =
                    if hand.first() == Some(&begun[device].0) { begun[device].1 } else { 0.0 };
                let done: f64 = carried + speeds[device] * SLICE;
                let ended: Vec<u32> = hand.drain(..hand.len().min(done as usize)).collect();
                begun[device] = hand.first().map_or((0, 0.0), |&class| (class, done.fract()));
                // The answer to this report comes a slice late.
                *hand = deal.hand(device).iter().copied().filter(|c| !ended.contains(c)).collect();
                counts[device] += deal.finish(device, &ended).len();
            }
        }
        (now, counts)
    }

    #[test]
    fn unequal_devices_finish_within_5_percent_of_the_ideal() {
        // From the H100's pace at 73 bits to a tenth of its pace at 76.
        for scale in [1.0, 0.12, 0.012] {
            let speeds = [30.0 * scale, 12.0 * scale, 12.0 * scale];
            let (time, counts) = play(&speeds, f64::MAX);
            assert!(time <= 1.05 * 960.0 / (54.0 * scale), "{scale}: {time}");
            assert!(counts[0].abs_diff(960 * 30 / 54) < 12, "{counts:?}");
        }
    }

    #[test]
    fn a_very_slow_device_holds_nobody_back() {
        let (time, counts) = play(&[0.001, 10.0], f64::MAX);
        assert!(time <= 96.0 + 2.0 * SLICE && counts == [0, 960], "{time} {counts:?}");
    }

    #[test]
    fn a_lost_devices_classes_go_to_the_others() {
        let (time, counts) = play(&[10.0, 10.0], 10.0);
        assert!((85.0..88.0).contains(&time) && counts[0] < 100, "{time} {counts:?}");
    }
}
