//! LL from its first iteration to a known residue, again and again.
//!
//! Each piece has a new shift, so the same answer comes from other data. It runs on from one known
//! residue to the next for as long as the phase has time, which suits fast and slow devices alike.
//! The carry checksum names the iteration that goes wrong, and the known residue checks the checksum.

use minim_job::{Fault, FaultKind};
use minim_mersenne::{Exponent, Residue};
use minim_squaring::{Engine, Error, Health, Step, Suspicion};

use super::ll_choice::{self, Size};
use super::{Attempt, Target, Work};
use crate::answers::{self, KnownResidue};
use crate::pacing::Pacer;
use crate::{Mismatch, Unit, VerifiedWork};

pub(super) struct Squaring {
    engine: Box<dyn Engine>,
    unit: Unit,
    exponent: Exponent,
    /// The known residues at which a piece may end, ascending.
    ends: Vec<KnownResidue>,
    shift: u64,
    /// The iteration that the engine holds.
    iteration: u64,
    /// The index in `ends` of the piece's goal, once it has begun. A replay has the same goal.
    end: Option<usize>,
}

impl Squaring {
    pub(super) fn open(target: &Target, size: Size) -> Result<Self, Error> {
        let exponent = size.exponent(target);
        let engine = minim_squaring::open(exponent, &ll_choice::request(target, exponent)?)?.engine;
        let unit = size.unit(engine.kind());
        let mut ends = answers::residues();
        ends.retain(|known| known.exponent == exponent);
        Ok(Self { engine, unit, exponent, ends, shift: 0, iteration: 0, end: None })
    }

    fn load_seed(&mut self) -> Result<(), Error> {
        self.iteration = 0;
        self.engine.load(&Residue::new(self.exponent, 4).shifted(self.shift))
    }

    fn current_shift(&self) -> u64 {
        self.exponent.shift_after(self.shift, self.iteration)
    }

    /// Returns how the piece has failed on its way to `known`, if it has. High round-off alone is no failure.
    fn square(&mut self, count: u64, known: KnownResidue) -> Result<Option<Attempt>, Error> {
        let step = Step::LucasLehmer { shift: self.current_shift() };
        let Health { suspicion, wrong_step, .. } = self.engine.square(count, step)?;
        let place = wrong_step.map(|steps| format!(", at iteration {}", self.iteration + steps));
        self.iteration += count;
        let found = |cause: Suspicion| {
            self.mismatch(known, format!("{cause}{}", place.as_deref().unwrap_or_default()))
        };
        Ok(match suspicion {
            Some(cause @ (Suspicion::NotANumber | Suspicion::Stalled)) => {
                Some(Attempt::NoAnswer(found(cause)))
            }
            _ => wrong_step.map(|_| Attempt::Wrong(found(Suspicion::Checksum))),
        })
    }

    /// `flip` and `zero` go in by a load, past the checksum, so that they rehearse the known residue.
    fn inject(&mut self, fault: Fault, known: KnownResidue) -> Result<Option<Attempt>, Error> {
        let corrupted = match fault.kind {
            // The lowest bit shows in the res64, even if no squaring follows.
            FaultKind::Flip => {
                self.engine.snapshot()?.into_residue().with_bit_flipped(self.current_shift())
            }
            FaultKind::Zero => Residue::new(self.exponent, 0),
            FaultKind::NotANumber => {
                self.engine.spoil();
                return self.square(1, known);
            }
            FaultKind::Unseen => {
                return self.engine.disturb(self.current_shift(), false).map(|()| None);
            }
        };
        self.engine.load(&corrupted).map(|()| None)
    }

    fn mismatch(&self, known: KnownResidue, found: String) -> Mismatch {
        let KnownResidue { exponent, iteration, res64 } = known;
        let piece =
            format!("LL of M{exponent} to iteration {iteration}, with shift {}", self.shift);
        Mismatch { unit: self.unit, piece, expected: format!("res64 {res64}"), found }
    }

    fn check(&mut self, known: KnownResidue) -> Result<Attempt, Error> {
        let found = match self.engine.snapshot()?.into_checked() {
            Ok(residue) => residue.unshifted_res64(self.current_shift()),
            Err(cause) => {
                let found = format!("{cause}, on the words of iteration {}", self.iteration);
                return Ok(Attempt::Wrong(self.mismatch(known, found)));
            }
        };
        if found != known.res64 {
            return Ok(Attempt::Wrong(self.mismatch(known, format!("res64 {found}"))));
        }
        let iterations = known.iteration;
        Ok(Attempt::Right(VerifiedWork { checks: 1, iterations, ..VerifiedWork::default() }))
    }
}

impl Work for Squaring {
    fn describe(&self) -> String {
        format!("LL of M{}: {} {}", self.exponent, self.engine.kind(), self.engine.length())
    }

    fn next_piece(&mut self) -> Result<(), Error> {
        (self.shift, self.end) = (fastrand::u64(..self.exponent.get()), None);
        self.load_seed()
    }

    fn attempt(&mut self, pacer: &mut Pacer, mut fault: Option<Fault>) -> Result<Attempt, Error> {
        let is_replay = self.end.is_some();
        if is_replay {
            self.load_seed()?;
        }
        loop {
            let end = *self.end.get_or_insert(0);
            let (known, next) = (self.ends[end], self.ends.get(end + 1));
            let stop_at = fault.map_or(known.iteration, |fault| fault.at.min(known.iteration));
            let has_time =
                |next: &KnownResidue| pacer.has_time_for(next.iteration - known.iteration);
            let failed = if self.iteration < stop_at {
                let Some(count) = pacer.begin_slice(stop_at - self.iteration) else {
                    return Ok(Attempt::Abandoned);
                };
                let failed = self.square(count, known)?;
                pacer.end_slice(count, count);
                failed
            } else if stop_at == known.iteration && !is_replay && next.is_some_and(has_time) {
                self.end = Some(end + 1);
                None
            } else if let Some(fault) = fault.take() {
                self.inject(fault, known)?
            } else {
                pacer.end_turn();
                return self.check(known);
            };
            if let Some(failed) = failed {
                return Ok(failed);
            }
        }
    }
}
