//! The seam between a factoring job and the sieve and tester under it.

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use minim_gpu::{Device, DeviceChoice};

use crate::{CLASS_MODULUS, Search};

/// Sieves and tests the candidates of classes. One searcher serves any number of searches.
pub trait Searcher {
    /// Works through `classes` in order for about `slice`, and reports those that it has finished,
    /// which may be none. A class that it has begun is continued by the next call if that has the
    /// same search and lists the class first, and is abandoned otherwise.
    fn advance(
        &mut self,
        search: &Search,
        classes: &[u32],
        slice: Duration,
    ) -> Result<Vec<ClassReport>, SearcherError>;

    /// The name of the sieve and the tester that `search` gets, for a result's `kernel`.
    fn kernel_name(&self, search: &Search) -> String;

    /// For testing the checks: the next class to be tested is computed wrongly, once.
    fn spoil(&mut self);
}

/// What was found in one class.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ClassReport {
    /// k mod 4620.
    pub class: u32,
    /// Each k whose candidate the tester found to divide 2^p − 1. Such a hit need not be prime.
    pub hits: Vec<u64>,
    /// The check that the class failed, if it did. Then it must be searched again.
    pub fault: Option<String>,
}

/// Where to sieve.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SieveChoice {
    /// Wherever is faster.
    #[default]
    Auto,
    /// On the CPU.
    Cpu,
    /// On the GPU.
    Gpu,
}

/// Which of the GPU's units tests candidates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TesterChoice {
    /// Whichever is faster at each size.
    #[default]
    Auto,
    /// FP64 at the sizes for which it is proved exact, and integers at the rest.
    Fp64,
    /// Integers at every size.
    Integer,
}

/// The user's wishes. The default leaves everything to [`open`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Request {
    /// Where to test candidates.
    pub device: DeviceChoice,
    /// Where to sieve them.
    pub sieve: SieveChoice,
    /// How to test them on a GPU.
    pub tester: TesterChoice,
    /// How many threads the CPU may use, in place of all that are allowed.
    pub threads: Option<NonZeroUsize>,
}

/// A searcher that has passed its start-up check, and what the user should know about it.
#[non_exhaustive]
pub struct Opened {
    /// The searcher.
    pub searcher: Box<dyn Searcher>,
    /// The GPU that it runs on, if it does.
    pub gpu: Option<Device>,
    /// Why it runs on the CPU, if the user did not ask for that.
    pub why_no_gpu: Option<String>,
}

/// A request that cannot be met, or a device that failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum SearcherError {
    #[error("{flag} needs a GPU: leave it out, or choose another --device")]
    NeedsGpu { flag: &'static str },
    #[error(
        "{kernel} failed its start-up check, so its results cannot be trusted: check the hardware and its clocks"
    )]
    KnownAnswer { kernel: String },
    #[error(transparent)]
    Gpu(#[from] minim_gpu::Error),
}

impl SearcherError {
    /// Whether the request is at fault, rather than the machine.
    pub fn is_bad_request(&self) -> bool {
        matches!(self, Self::NeedsGpu { .. })
    }

    /// Whether the device ran, and computed wrongly.
    pub fn is_failed_check(&self) -> bool {
        matches!(self, Self::KnownAnswer { .. })
    }
}

/// Opens the fastest searcher that `request` allows.
pub fn open(request: &Request) -> Result<Opened, SearcherError> {
    let why_no_gpu =
        (request.device != DeviceChoice::Cpu).then(|| "this is the placeholder".to_owned());
    Ok(Opened { searcher: Box::new(Placeholder(false)), gpu: None, why_no_gpu })
}

struct Placeholder(bool);

impl Searcher for Placeholder {
    fn advance(
        &mut self,
        search: &Search,
        classes: &[u32],
        slice: Duration,
    ) -> Result<Vec<ClassReport>, SearcherError> {
        let (start, p, modulus) =
            (Instant::now(), search.exponent().get(), u128::from(CLASS_MODULUS));
        let mut reports = Vec::new();
        for &class in classes {
            let first = search.k().start
                + (u128::from(class) + modulus - search.k().start % modulus) % modulus;
            let divides = |&k: &u64| {
                let q = search.candidate(k);
                let square = |x: u128| {
                    (0..4).rev().fold(0, |r, i| ((r << 24) + x * (x >> (24 * i) & 0xff_ffff)) % q)
                };
                (0..=p.ilog2()).rev().fold(1, |x, bit| (square(x) << (p >> bit & 1)) % q) == 1
            };
            let hits = (first..search.k().end)
                .step_by(modulus as usize)
                .map(|k| k as u64)
                .filter(divides)
                .collect();
            let fault =
                std::mem::take(&mut self.0).then(|| "a sampled residue was wrong".to_owned());
            reports.push(ClassReport { class, hits, fault });
            if start.elapsed() >= slice {
                break;
            }
        }
        Ok(reports)
    }

    fn kernel_name(&self, _: &Search) -> String {
        "cpu".into()
    }

    fn spoil(&mut self) {
        self.0 = true;
    }
}
