//! One point of a run of squarings, and how a checkpoint holds it.

use md5::{Digest, Md5};
use minim_mersenne::{Res64, Residue};
use minim_squaring::Step;
use serde::{Deserialize, Serialize};

use crate::failures::Failure;
use crate::history::State;
use crate::{ErrorCounts, body};

/// The longest block that a run chooses. A product costs a few squarings, once in a block.
const BLOCK: u64 = 1000;

/// xᵢ, with all that the next check needs. So a state can be saved anywhere, and whatever happens
/// to it on the way to the disk and back is checked too.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct GerbiczState {
    pub(crate) iteration: u64,
    /// The iterations in a block.
    pub(crate) block: u64,
    pub(crate) seed: Seed,
    pub(crate) residue: Residue,
    /// The product of the residues that began blocks, before this iteration.
    pub(crate) product: Residue,
}

/// Which x₀ a run began with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Seed {
    #[serde(rename = "seed")]
    res64: Res64,
    /// The hash of all of a certification's. The first release did not write it.
    #[serde(rename = "seed_md5", default, skip_serializing_if = "Option::is_none")]
    md5: Option<String>,
}

impl Seed {
    /// That of a certification, whose `start` may change anywhere between two runs.
    pub(crate) fn hashed(start: &Residue) -> Self {
        Self { res64: start.res64(), md5: Some(hex::encode(Md5::digest(start.to_le_bytes()))) }
    }

    /// The one in the `body` of a checkpoint.
    pub(crate) fn in_checkpoint(body: &[u8]) -> Option<Self> {
        serde_json::from_slice(body.split(|&byte| byte == b'\n').next()?).ok()
    }

    /// Whether this, from a checkpoint, fits the start value whose seed is `now`.
    pub(crate) fn fits(&self, now: &Self) -> bool {
        self.res64 == now.res64 && (self.md5.is_none() || self.md5 == now.md5)
    }
}

#[derive(Serialize, Deserialize)]
struct Fields {
    block: u64,
    #[serde(flatten)]
    seed: Seed,
    errors: ErrorCounts,
}

impl GerbiczState {
    /// The start of `squarings` squarings of `residue`.
    pub(crate) fn seed(residue: Residue, squarings: u64) -> Self {
        let (seed, product) =
            (Seed { res64: residue.res64(), md5: None }, Residue::new(residue.exponent(), 1));
        Self { iteration: 0, block: squarings.isqrt().clamp(1, BLOCK), seed, residue, product }
    }

    /// Whether a run can be saved here.
    pub(crate) fn is_reachable(&self) -> bool {
        let in_range = self.iteration <= self.residue.exponent().get();
        in_range && (1..=10 * BLOCK).contains(&self.block) && self.instant_check().is_ok()
    }
}

impl State for GerbiczState {
    fn iteration(&self) -> u64 {
        self.iteration
    }

    fn residue(&self) -> &Residue {
        &self.residue
    }

    fn shift(&self) -> u64 {
        0
    }

    fn step(_: u64) -> Step {
        Step::Square
    }

    /// Zero would satisfy Gerbicz's equation for ever.
    fn instant_check(&self) -> Result<(), Failure> {
        if self.residue.is_zero() || self.product.is_zero() { Err(Failure::Zeroed) } else { Ok(()) }
    }

    fn with_detectable_flip(residue: &Residue) -> Residue {
        residue.with_bit_flipped(0)
    }

    fn encode(&self, errors: ErrorCounts) -> Vec<u8> {
        let fields = Fields { block: self.block, seed: self.seed.clone(), errors };
        body::encode(self.iteration, fields, &[&self.residue, &self.product])
    }

    fn decode_later(&self, body: &[u8], iteration: u64) -> Result<(Self, ErrorCounts), String> {
        let (Fields { block, seed, errors }, [residue, product]) =
            body::decode(body, self.residue.exponent(), iteration)?;
        let state = Self { iteration, block, seed, residue, product };
        if !state.seed.fits(&self.seed) {
            return Err("it began from another start value".into());
        }
        if !state.is_reachable() {
            return Err("it holds no state that a test can reach".into());
        }
        Ok((state, errors))
    }
}
