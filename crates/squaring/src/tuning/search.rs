//! Which plans to try: one change at a time, from the fastest so far. This runs nothing.

use minim_gpu::Limits;

use super::Trial;
use crate::fused::Plan;

/// A plan takes the lead only with this part of the leader's time. Less of a gain is noise.
const CLEAR_GAIN: f64 = 0.992;

pub(super) struct Search {
    /// Each plan, with its time unless it was wrong. The rule's comes first.
    tried: Vec<(Plan, Option<f64>)>,
    /// Those that have led, with their times. The last leads now.
    leaders: Vec<(Plan, f64)>,
}

impl Search {
    pub(super) fn new(rule: Plan, us_per_iteration: f64) -> Self {
        Self {
            tried: vec![(rule.clone(), Some(us_per_iteration))],
            leaders: vec![(rule, us_per_iteration)],
        }
    }

    /// What is worth trying now: first the rule's neighbours and a `longer` plan, then the leader's.
    /// A quick search gives the leader only the changes that gained on the rule.
    pub(super) fn untried(
        &self,
        limits: &Limits,
        is_thorough: bool,
        longer: Option<&Plan>,
    ) -> Vec<Plan> {
        let ((rule, rule_us), (leader, _)) = (&self.leaders[0], self.leader());
        let likely = rule.changes(limits, false);
        let mut plans: Vec<Plan> = likely.iter().map(|&change| rule.with(change)).collect();
        plans.extend(longer.cloned());

        if !plans.iter().any(|plan| self.showing(plan).is_none()) {
            let has_gained = |&change: &_| {
                self.showing(&rule.with(change))
                    .flatten()
                    .is_some_and(|us| us < CLEAR_GAIN * rule_us)
            };
            let changes = leader.changes(limits, is_thorough).into_iter();
            let changes = changes.filter(|change| is_thorough || has_gained(change));
            plans = changes.map(|change| leader.with(change)).collect();
        }
        plans.retain(|plan| self.showing(plan).is_none());
        plans
    }

    pub(super) fn note(&mut self, plan: Plan, us_per_iteration: Option<f64>) -> Trial {
        if let Some(us) = us_per_iteration.filter(|&us| us < CLEAR_GAIN * self.leader().1) {
            self.leaders.push((plan.clone(), us));
        }
        let trial = trial(&plan, us_per_iteration);
        self.tried.push((plan, us_per_iteration));
        trial
    }

    /// The plans that have led, the fastest first.
    pub(super) fn ranking(&self) -> Vec<Plan> {
        self.leaders.iter().rev().map(|(plan, _)| plan.clone()).collect()
    }

    pub(super) fn winner(&self) -> Trial {
        trial(&self.leader().0, Some(self.leader().1))
    }

    pub(super) fn trials(&self) -> Vec<Trial> {
        self.tried.iter().map(|(plan, us)| trial(plan, *us)).collect()
    }

    fn leader(&self) -> &(Plan, f64) {
        self.leaders.last().expect("the rule leads at first")
    }

    fn showing(&self, plan: &Plan) -> Option<Option<f64>> {
        self.tried.iter().find(|(tried, _)| tried == plan).map(|&(_, us)| us)
    }
}

fn trial(plan: &Plan, us_per_iteration: Option<f64>) -> Trial {
    Trial { fft_length: plan.shape.length().words(), plan: plan.to_string(), us_per_iteration }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Length;

    /// Searches to the end, two plans at a time, on a pretended card at 4M words.
    fn search(is_thorough: bool, card: impl Fn(&Plan) -> Option<f64>) -> Search {
        let [rule, longer] =
            [4096, 4608].map(|size| Plan::new(Length(size << 10), &Limits::H100).unwrap());
        let mut search = Search::new(rule.clone(), card(&rule).unwrap());
        loop {
            let plans = search.untried(&Limits::H100, is_thorough, Some(&longer));
            if plans.is_empty() {
                return search;
            }
            plans.into_iter().take(2).for_each(|plan| drop(search.note(plan.clone(), card(&plan))));
        }
    }

    fn cost(is_slow: bool) -> f64 {
        if is_slow { 1.1 } else { 1.0 }
    }

    #[test]
    fn a_quick_search_combines_the_changes_that_gain() {
        let found = search(false, |plan| {
            Some(50.0 * cost(plan.early_admission) * cost(plan.interleaved_pairs != 1))
        });
        let winner = found.ranking().remove(0);
        assert!(!winner.early_admission && winner.interleaved_pairs == 1, "{winner}");
        assert!(found.tried.len() <= 12, "{}", found.tried.len());
    }

    #[test]
    fn only_a_thorough_search_finds_an_unlikely_plan() {
        let card = |plan: &Plan| Some(50.0 * cost(plan.rows.threads != 256));
        assert_eq!(search(false, card).ranking()[0].rows.threads, 128);
        assert_eq!(search(true, card).ranking()[0].rows.threads, 256);
    }

    #[test]
    fn noise_and_wrong_plans_leave_the_rule_in_place() {
        let rule = Plan::new(Length(4 << 20), &Limits::H100).unwrap();
        let card = |plan: &Plan| match plan.early_admission {
            true => Some(if *plan == rule { 50.0 } else { 49.8 }),
            false => None,
        };
        assert_eq!(search(true, card).ranking(), [rule]);
    }

    #[test]
    fn a_longer_length_wins_if_it_is_faster_and_the_rule_stays_on_record() {
        let found = search(false, |plan| Some(50.0 * cost(plan.shape.length() == Length(4 << 20))));
        let lengths: Vec<Length> = found.ranking().iter().map(|plan| plan.shape.length()).collect();
        assert_eq!(lengths, [Length(4608 << 10), Length(4 << 20)]);
    }
}
