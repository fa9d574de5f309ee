//! Finding the fastest plan of the `fused` engine on one card, and remembering it.
//!
//! A [`Search`] decides which plans to try, a [`Referee`] times and checks each, and the card's
//! [`Record`] keeps the ranking, from which [`crate::open`] takes the winner.

mod record;
mod referee;
mod search;

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::rc::Rc;
use std::time::{Duration, Instant};
use std::{slice, thread};

use minim_gpu::{Backend, Device};
use minim_mersenne::Exponent;
use serde::{Deserialize, Serialize};

use crate::choose::choose;
use crate::fused::Plan;
use crate::weighted::Site;
use crate::{EngineKind, Error, Length, Request};
pub(crate) use record::Record;
pub(crate) use referee::Referee;
use search::Search;

/// Each compiler takes a few hundred megabytes.
const MOST_COMPILERS: usize = 10;

/// How hard to look.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Effort {
    /// No plan is begun that would not be done by then.
    pub time: Duration,
    /// Whether to try unlikely plans too, and to time each for longer.
    pub is_thorough: bool,
    /// The most work to queue on the card at once.
    pub slice: Duration,
}

impl Effort {
    /// What a long test spends on a card or a length that is new.
    pub const QUICK: Self = Self {
        time: Duration::from_secs(20),
        is_thorough: false,
        slice: Duration::from_millis(50),
    };

    /// What a user who asks for tuning gets.
    pub const THOROUGH: Self =
        Self { time: Duration::from_secs(120), is_thorough: true, ..Self::QUICK };
}

/// One plan's showing.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trial {
    /// Its length, in words.
    pub fft_length: u32,
    /// The plan, in words.
    pub plan: String,
    /// Its time for an iteration, or `None` if its residue was wrong.
    pub us_per_iteration: Option<f64>,
}

/// What a search found. Serialised, it is the outcome of `minim tune`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tuning {
    /// The exponent that was timed. The winner serves all that have the same shortest length.
    pub exponent: Exponent,
    /// The plan that tests will use.
    pub winner: Trial,
    /// Every plan that was tried. The first is the one that an untuned card uses.
    pub trials: Vec<Trial>,
}

/// Tunes one card for the length of one exponent.
pub struct Tuner {
    device: Device,
    gpu: Rc<dyn Backend>,
    exponent: Exponent,
    rule: Plan,
    /// The next length, unless one was forced. It may suit the card better.
    longer: Option<Plan>,
}

impl Tuner {
    /// The tuner for the engine that [`crate::open`] would give, if that is `fused`. The others
    /// leave their plans to a library.
    pub fn new(exponent: Exponent, request: &Request) -> Result<Option<Self>, Error> {
        let choice = choose(exponent, request)?;
        let (Site::Fused(gpu), Some(device)) = (choice.site, choice.gpu) else { return Ok(None) };
        let plan = |length| Plan::new(length, gpu.limits());
        let rule = plan(choice.length).ok_or(Error::NoFusedLength { exponent })?;
        let longer = (EngineKind::Fused.safe_lengths(exponent))
            .filter(|&length| length > choice.length && request.length.is_none())
            .find_map(plan);
        Ok(Some(Self { device, gpu, exponent, rule, longer }))
    }

    /// The card.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The shortest safe length, or the forced one.
    pub fn length(&self) -> Length {
        self.rule.shape.length()
    }

    /// Whether this card has been tuned for that length, with this driver and this minim.
    pub fn is_done(&self) -> bool {
        !Record::of(&self.device, &self.rule).read().is_empty()
    }

    /// Searches, and replaces the card's record. `watch` sees each trial. If it breaks off the
    /// search, or the card lacks the memory for two engines, the record stays as it was.
    pub fn run(
        &self,
        effort: Effort,
        watch: &mut dyn FnMut(&Trial) -> ControlFlow<()>,
    ) -> Result<Tuning, Error> {
        let record = Record::of(&self.device, &self.rule);
        // With a record in place, a plan that brings the card down is not tried at every start.
        let before = record.read();
        record.write(if before.is_empty() { slice::from_ref(&self.rule) } else { &before })?;
        let searched = self.search(effort, watch);
        match &searched {
            Ok((search, ControlFlow::Continue(()))) => record.write(&search.ranking())?,
            Err(error) if !error.is_mismatch() => {}
            _ => record.write(&before)?,
        }
        let (search, _) = searched?;
        Ok(Tuning { exponent: self.exponent, winner: search.winner(), trials: search.trials() })
    }

    fn search(
        &self,
        effort: Effort,
        watch: &mut dyn FnMut(&Trial) -> ControlFlow<()>,
    ) -> Result<(Search, ControlFlow<()>), Error> {
        let limits = self.gpu.limits();
        let mut clock = Clock { end: Instant::now() + effort.time, longest: [Duration::ZERO; 2] };
        let mut referee = Referee::new(&self.gpu, self.exponent, &self.rule, effort)?;
        let mut search = Search::new(self.rule.clone(), referee.us_per_iteration());
        let mut flow = watch(&search.trials()[0]);

        let compilers = thread::available_parallelism().map_or(1, NonZeroUsize::get);
        while flow.is_continue() && clock.has_time_for(&[Chore::Compiling, Chore::Judging]) {
            let mut plans = search.untried(limits, effort.is_thorough, self.longer.as_ref());
            plans.truncate(compilers.min(MOST_COMPILERS));
            if plans.is_empty() {
                break;
            }
            clock.time(Chore::Compiling, || compile_together(&plans, limits.architecture));
            for plan in plans {
                if flow.is_continue() && clock.has_time_for(&[Chore::Judging]) {
                    let us_per_iteration = clock.time(Chore::Judging, || referee.judge(&plan))?;
                    flow = watch(&search.note(plan, us_per_iteration));
                }
            }
        }
        Ok((search, flow))
    }
}

/// Fills the kernel cache. Whatever fails here fails again when its plan is built, and is said then.
fn compile_together(plans: &[Plan], architecture: u32) {
    thread::scope(|scope| {
        for plan in plans {
            scope.spawn(move || drop(minim_gpu::compile_cached(&plan.program(), architecture)));
        }
    });
}

#[derive(Clone, Copy)]
enum Chore {
    Compiling,
    Judging,
}

/// Keeps a search within its time, by how long each chore has taken at most.
struct Clock {
    end: Instant,
    longest: [Duration; 2],
}

impl Clock {
    fn has_time_for(&self, chores: &[Chore]) -> bool {
        let needed: Duration = chores.iter().map(|&chore| self.longest[chore as usize]).sum();
        Instant::now() + needed.mul_f64(1.25) < self.end
    }

    fn time<T>(&mut self, chore: Chore, work: impl FnOnce() -> T) -> T {
        let (start, outcome) = (Instant::now(), work());
        self.longest[chore as usize] = self.longest[chore as usize].max(start.elapsed());
        outcome
    }
}
