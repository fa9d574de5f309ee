//! What the weighted-transform engines share: words, the shifted 2, the judgement of round-off,
//! and the known answer that each must give before it is trusted.

use std::rc::Rc;
use std::time::{Duration, Instant};

use minim_gpu::Backend;
use minim_mersenne::{Exponent, Residue};

use crate::layout::{Subtrahend, WordLayout};
use crate::loader::Form;
use crate::{
    Engine, EngineKind, Error, Health, Length, Loader, Prepared, Slot, Snapshot, Step, Suspicion,
    cpu, fused, plain,
};

/// Round-off above this is suspect. A wrong rounding passes unseen only from 0.55 up.
const ROUNDOFF_LIMIT: f64 = 0.45;

/// The most iterations that a [`Transform`] is asked for at once.
pub(crate) const LONGEST_RUN: usize = 1 << 14;

/// Squares and multiplies residues that are held as words.
pub(crate) trait Transform {
    fn write_words(&mut self, words: &[i32]) -> Result<(), Error>;

    fn read_words(&mut self) -> Result<Vec<i32>, Error>;

    /// Squares once for each of `subtrahends`, and subtracts it. `spoil` starts with a NaN.
    fn square(&mut self, subtrahends: &[Subtrahend], spoil: bool) -> Result<Health, Error>;

    fn reserve(&mut self, count: usize) -> Result<(), Error>;

    fn hold(&mut self, slot: Slot) -> Result<(), Error>;

    fn recall(&mut self, slot: Slot) -> Result<(), Error>;

    fn read_slot(&mut self, slot: Slot) -> Result<Vec<i32>, Error>;

    fn multiply(&mut self, slot: Slot) -> Result<Health, Error>;
}

impl Health {
    /// The health of work whose worst round-off was `roundoff`.
    pub(crate) fn judge(roundoff: f64) -> Self {
        // The GPU's kernels scale their figure, which turns a NaN into an absurdly large number.
        if roundoff.is_nan() || roundoff > 1e30 {
            return Self { roundoff: 0.0, suspicion: Some(Suspicion::NotANumber) };
        }
        Self {
            roundoff,
            suspicion: (roundoff > ROUNDOFF_LIMIT).then_some(Suspicion::Roundoff(roundoff)),
        }
    }
}

/// Which engine runs, and where.
#[derive(Clone)]
pub(crate) enum Site {
    Cpu,
    Cufft(Rc<dyn Backend>),
    Fused(Rc<dyn Backend>),
    Vkfft(Rc<dyn Backend>),
}

impl Site {
    pub(crate) fn kind(&self) -> EngineKind {
        match self {
            Self::Cpu => EngineKind::Cpu,
            Self::Cufft(_) => EngineKind::Cufft,
            Self::Fused(_) => EngineKind::Fused,
            Self::Vkfft(_) => EngineKind::Vkfft,
        }
    }

    /// Whether the device has room for the engine's kernels at `length`.
    pub(crate) fn fits(&self, length: Length) -> bool {
        match self {
            Self::Fused(gpu) => fused::Plan::new(length, gpu.limits()).is_some(),
            _ => true,
        }
    }

    /// The fastest safe choice among the lengths above `floor`. Where `fused` has none, `cufft` does.
    pub(crate) fn fastest_above(
        &self,
        floor: Length,
        exponent: Exponent,
    ) -> Option<(Self, Length)> {
        match (
            self.kind().safe_lengths(exponent).find(|&length| length > floor && self.fits(length)),
            self,
        ) {
            (None, Self::Fused(gpu)) => Self::Cufft(gpu.clone()).fastest_above(floor, exponent),
            (length, _) => Some((self.clone(), length?)),
        }
    }
}

/// An [`Engine`] made of a [`Transform`].
pub(crate) struct WeightedEngine {
    site: Site,
    layout: WordLayout,
    transform: Box<dyn Transform>,
    spoil: bool,
    /// Whether it has given a known product.
    multiplies: bool,
}

impl WeightedEngine {
    /// Builds the engine as asked: the caller has seen to it that the layout is safe.
    pub(crate) fn new(site: Site, layout: WordLayout) -> Result<Self, Error> {
        let transform: Box<dyn Transform> = match &site {
            Site::Cpu => Box::new(cpu::Cpu::new(layout)),
            Site::Cufft(gpu) | Site::Vkfft(gpu) => Box::new(plain::open(gpu, layout)?),
            Site::Fused(gpu) => {
                let plan = fused::Plan::new(layout.length, gpu.limits());
                let exponent = layout.exponent;
                return Self::planned(
                    gpu,
                    exponent,
                    &plan.ok_or(Error::NoFusedLength { exponent })?,
                );
            }
        };
        Ok(Self { site, layout, transform, spoil: false, multiplies: false })
    }

    /// The `fused` engine of `plan`, whose length must be safe for `exponent`.
    pub(crate) fn planned(
        gpu: &Rc<dyn Backend>,
        exponent: Exponent,
        plan: &fused::Plan,
    ) -> Result<Self, Error> {
        let layout = WordLayout { exponent, length: plan.shape.length() };
        let (site, transform) =
            (Site::Fused(gpu.clone()), Box::new(fused::open(gpu, layout, plan)?));
        Ok(Self { site, layout, transform, spoil: false, multiplies: false })
    }

    /// Compares a few iterations with GMP's, and returns the time that one took.
    pub(crate) fn check_known_answer(&mut self) -> Result<Duration, Error> {
        const ITERATIONS: u32 = 3;
        let exponent = self.layout.exponent;
        let seed = short_value(exponent, 1);
        let expected = (0..ITERATIONS).fold(seed.clone(), |value, _| value.squared().plus(-2));

        let shift = exponent.get() / 3;
        self.load(&seed.shifted(shift))?;
        let start = Instant::now();
        self.square(ITERATIONS.into(), Step::LucasLehmer { shift })?;
        let elapsed = start.elapsed();
        if self.snapshot()?.into_residue() != expected.shifted(shift << ITERATIONS) {
            return Err(Error::KnownAnswer { kind: self.kind(), length: self.length() });
        }
        Ok(elapsed / ITERATIONS)
    }

    /// Compares a product with GMP's.
    fn check_known_product(&mut self) -> Result<(), Error> {
        let exponent = self.layout.exponent;
        let ([a, b], shift) = ([2, 3].map(|seed| short_value(exponent, seed)), exponent.get() / 3);
        self.load(&a.shifted(shift))?;
        self.hold(Slot(0))?;
        self.load(&b)?;
        self.multiply(Slot(0))?;
        if self.snapshot()?.into_residue() != a.times(&b).shifted(shift) {
            return Err(Error::KnownAnswer { kind: self.kind(), length: self.length() });
        }
        Ok(())
    }
}

/// A value of a million bits, so that GMP needs only milliseconds at any exponent. Its spectrum is
/// dense all the same, and its square is long enough to cross every column.
fn short_value(exponent: Exponent, seed: u64) -> Residue {
    let mut bytes = vec![0; Residue::byte_length(exponent).min(1 << 17)];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    Residue::from_le_bytes(exponent, &bytes)
}

impl Engine for WeightedEngine {
    fn kind(&self) -> EngineKind {
        self.site.kind()
    }

    fn length(&self) -> Length {
        self.layout.length
    }

    fn load(&mut self, residue: &Residue) -> Result<(), Error> {
        self.transform.write_words(&self.layout.split(residue))
    }

    fn square(&mut self, count: u64, step: Step) -> Result<Health, Error> {
        let (layout, p) = (self.layout, self.layout.exponent.get());
        let mut subtrahends = (0..count).scan(step, |step, _| match step {
            Step::Square => Some(Subtrahend::NOTHING),
            Step::LucasLehmer { shift } => {
                *shift = *shift % p * 2 % p;
                Some(layout.subtrahend((*shift + 1) % p))
            }
        });
        let mut health = Health::default();
        while health.suspicion.is_none() {
            let run: Vec<Subtrahend> = subtrahends.by_ref().take(LONGEST_RUN).collect();
            if run.is_empty() {
                break;
            }
            let latest = self.transform.square(&run, std::mem::take(&mut self.spoil))?;
            health = Health { roundoff: health.roundoff.max(latest.roundoff), ..latest };
        }
        Ok(health)
    }

    fn snapshot(&mut self) -> Result<Snapshot, Error> {
        let (layout, words) = (self.layout, self.transform.read_words()?);
        Ok(Snapshot::new(move || layout.join(&words)))
    }

    fn spoil(&mut self) {
        self.spoil = true;
    }

    fn safer(&self) -> Result<Box<dyn Engine>, Error> {
        let WordLayout { exponent, length } = self.layout;
        let (site, length) = self
            .site
            .fastest_above(length, exponent)
            .ok_or(Error::NoSaferLength { exponent, length })?;
        let mut engine = Self::new(site, WordLayout { exponent, length })?;
        engine.check_known_answer()?;
        Ok(Box::new(engine))
    }

    fn loader(&self) -> Loader {
        Loader(Some(self.layout))
    }

    fn load_prepared(&mut self, prepared: Prepared) -> Result<(), Error> {
        match &prepared.0 {
            Form::Words(layout, words) if *layout == self.layout => {
                self.transform.write_words(words)
            }
            _ => self.load(&prepared.into_residue()),
        }
    }

    fn reserve(&mut self, count: usize) -> Result<(), Error> {
        self.transform.reserve(count.max(1))?;
        if !self.multiplies {
            self.check_known_product()?;
            self.multiplies = true;
        }
        Ok(())
    }

    fn hold(&mut self, slot: Slot) -> Result<(), Error> {
        self.transform.hold(slot)
    }

    fn recall(&mut self, slot: Slot) -> Result<(), Error> {
        self.transform.recall(slot)
    }

    fn multiply(&mut self, slot: Slot) -> Result<Health, Error> {
        self.transform.multiply(slot)
    }

    /// Carries are left unfinished, so one value has many spellings in words.
    fn equals(&mut self, slot: Slot) -> Result<bool, Error> {
        let (mut difference, held) =
            (self.transform.read_words()?, self.transform.read_slot(slot)?);
        difference.iter_mut().zip(held).for_each(|(word, held)| *word = word.wrapping_sub(held));
        Ok(self.layout.join(&difference).is_zero())
    }
}
