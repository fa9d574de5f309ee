//! Timing a plan, and checking it, against the plan that the rules give.
//!
//! The two take laps in turn, so that a card that warms up or throttles favours neither. The rule's
//! plan has matched GMP, and every other must reach its residue from the same dense start.

use std::rc::Rc;
use std::time::{Duration, Instant};

use minim_gpu::Backend;
use minim_mersenne::{Exponent, Residue};

use super::Effort;
use crate::fused::Plan;
use crate::weighted::WeightedEngine;
use crate::{Engine, EngineKind, Error, Step};

/// How long each plan is timed for, by a quick search and by a thorough one.
const TIMED: [Duration; 2] = [Duration::from_millis(150), Duration::from_millis(450)];

pub(crate) struct Referee {
    gpu: Rc<dyn Backend>,
    reference: WeightedEngine,
    start: Residue,
    expected: Residue,
    course: Course,
    us_per_iteration: f64,
}

#[derive(Clone, Copy)]
struct Course {
    laps: usize,
    iterations: u64,
}

impl Referee {
    pub(crate) fn new(
        gpu: &Rc<dyn Backend>,
        exponent: Exponent,
        rule: &Plan,
        effort: Effort,
    ) -> Result<Self, Error> {
        let mut reference = WeightedEngine::planned(gpu, exponent, rule)?;
        let rough = reference.check_known_answer()?;
        let lap = effort.slice.min(Effort::QUICK.slice);
        let iterations_in = |each: Duration| (lap.div_duration_f64(each) as u64).max(1);
        let failed = || Error::KnownAnswer { kind: EngineKind::Fused, length: rule.shape.length() };

        let start = Residue::pseudorandom(exponent, 1);
        reference.load(&start)?;
        let warming = Course { laps: 1, iterations: iterations_in(rough) };
        let us = warming.lap(&mut reference)?.ok_or_else(failed)?;
        let course = Course {
            laps: TIMED[usize::from(effort.is_thorough)].div_duration_f64(lap).ceil() as usize,
            iterations: iterations_in(Duration::from_secs_f64(us / 1e6)),
        };

        reference.load(&start)?;
        let times = (0..=course.laps).map(|_| course.lap(&mut reference)?.ok_or_else(failed));
        let us_per_iteration = median(times.collect::<Result<_, _>>()?);
        let expected = reference.snapshot()?.into_residue();
        Ok(Self { gpu: gpu.clone(), reference, start, expected, course, us_per_iteration })
    }

    /// The time of the rule's plan.
    pub(crate) fn us_per_iteration(&self) -> f64 {
        self.us_per_iteration
    }

    /// The time of `plan` on the same scale, or `None` if it computes wrongly.
    pub(crate) fn judge(&mut self, plan: &Plan) -> Result<Option<f64>, Error> {
        let mut rival = WeightedEngine::planned(&self.gpu, self.start.exponent(), plan)?;
        rival.load(&self.start)?;
        // The first lap pays for loading the kernels and their graphs.
        let mut is_sound = self.course.lap(&mut rival)?.is_some();
        let mut ratios = Vec::new();
        while is_sound && ratios.len() < self.course.laps {
            let times = self.course.lap(&mut rival)?.zip(self.course.lap(&mut self.reference)?);
            ratios.extend(times.map(|(rival, reference)| rival / reference));
            is_sound = times.is_some();
        }
        let is_right = is_sound && rival.snapshot()?.into_residue() == self.expected;
        Ok(is_right.then(|| self.us_per_iteration * median(ratios)))
    }
}

impl Course {
    /// The microseconds that an iteration took, unless the engine doubts its work.
    fn lap(self, engine: &mut WeightedEngine) -> Result<Option<f64>, Error> {
        let start = Instant::now();
        let health = engine.square(self.iterations, Step::LucasLehmer { shift: 1 })?;
        let us = 1e6 * start.elapsed().as_secs_f64() / self.iterations as f64;
        Ok(health.suspicion.is_none().then_some(us))
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2]
}
