//! What a card gains from running two jobs at once: a test and factoring, or two tests. Each fills
//! the gaps that the other leaves between its kernels, but they also compete for L2.

use std::time::Duration;

use derive_more::Display;
use minim_factoring::Share;
use minim_gpu::Device;
use minim_mersenne::Exponent;
use minim_squaring::EngineKind;
use serde::{Deserialize, Serialize};

use super::error::{Error, need_cuda};
use super::timing::{rate, rates_together};
use super::workload::{Factoring, Squaring};

const WINDOW: Duration = Duration::from_millis(400);

/// A smaller sum of two fractions is within the noise of so short a trial.
pub const MIN_WORTHWHILE_SUM: f64 = 1.04;

/// The fractions of their speeds alone that a test and factoring keep on one card.
#[derive(Clone, Copy, Debug, Display, Serialize, Deserialize)]
#[display(
    "with factoring held to {share}, a test keeps {test:.2} of its speed and factoring \
     {factoring:.2}, {:.2} in all",
    test + factoring
)]
pub struct Gain {
    pub share: Share,
    pub test: f64,
    pub factoring: f64,
}

/// The same for two tests.
#[derive(Clone, Copy, Debug, Display, Serialize, Deserialize)]
#[display("two tests at once keep {_0:.2} and {_1:.2} of their speeds, {:.2} in all", _0 + _1)]
pub struct PairGain(pub f64, pub f64);

/// The outcome of `minim profile --sharing`.
#[derive(Serialize, Deserialize)]
pub struct SharingReport {
    pub exponent: Exponent,
    #[serde(default)]
    pub engine: String,
    pub gains: Vec<Gain>,
    pub pair: PairGain,
}

/// A test that has been timed alone, and can now be timed beside a second job.
pub struct Trial<'a> {
    device: &'a Device,
    engine: Option<EngineKind>,
    test: Squaring,
    alone: f64,
}

impl<'a> Trial<'a> {
    /// Tests run on `engine`, or else on the one that the card would choose.
    pub fn new(device: &'a Device, p: Exponent, engine: Option<EngineKind>) -> Result<Self, Error> {
        let mut test = Squaring::start("sharing", p, device, engine)?;
        Ok(Self { device, engine, alone: rate(&mut test, WINDOW)?, test })
    }

    pub fn engine(&self) -> EngineKind {
        self.test.engine.kind()
    }

    /// The gain at each share. The best comes first.
    pub fn beside_factoring(&mut self) -> Result<Vec<Gain>, Error> {
        let (device, mut gains) = (self.device, Vec::new());
        need_cuda(device, "holding factoring to a share")?;
        let alone = rate(&mut Factoring::start(device, None)?, WINDOW)?;
        for share in Share::ALL {
            let open = || Factoring::start(device, Some(share));
            let [test, factoring] = rates_together(&mut self.test, open, WINDOW)?;
            gains.push(Gain { share, test: test / self.alone, factoring: factoring / alone });
        }
        gains.sort_by(|a, b| (b.test + b.factoring).total_cmp(&(a.test + a.factoring)));
        Ok(gains)
    }

    pub fn beside_test(&mut self, p: Exponent) -> Result<PairGain, Error> {
        let open = || Squaring::start("pairing", p, self.device, self.engine);
        let alone = rate(&mut open()?, WINDOW)?;
        let [first, second] = rates_together(&mut self.test, open, 2 * WINDOW)?;
        Ok(PairGain(first / self.alone, second / alone))
    }
}
