//! Deliberate faults, with which anyone can watch each phase fail.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;

/// A fault, written `flip@N`, `zero@N` or `nan@N`. It spoils the first piece of each phase: LL at
/// iteration N or at the piece's end, memory and transfers at word N, and factoring throughout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    pub(crate) kind: Kind,
    pub(crate) at: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Kind {
    Flip,
    Zero,
    NotANumber,
}

impl Fault {
    /// What it makes of a word of memory.
    pub(crate) fn spoil(self, word: u64) -> u64 {
        match self.kind {
            Kind::Flip => word ^ 1 << (self.at % 64),
            Kind::Zero => 0,
            Kind::NotANumber => f64::NAN.to_bits(),
        }
    }
}

impl FromStr for Fault {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let kinds = [("flip@", Kind::Flip), ("zero@", Kind::Zero), ("nan@", Kind::NotANumber)];
        let lower = text.to_ascii_lowercase();
        let read = |(name, kind)| Some(Self { kind, at: lower.strip_prefix(name)?.parse().ok()? });
        kinds.into_iter().find_map(read).ok_or_else(|| Error::NotAFault { text: text.into() })
    }
}
