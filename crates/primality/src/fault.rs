//! Deliberate faults, with which anyone can watch the checks work.

use std::str::FromStr;

use minim_job::Event;
use minim_mersenne::Residue;

use crate::Error;

/// One fault, written `flip@N`, `zero@N` or `nan@N`. It spoils the residue of iteration N, once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fault {
    kind: Kind,
    pub(crate) iteration: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Flip,
    Zero,
    NotANumber,
}

impl Fault {
    /// The iteration after which the test must pause for it. A NaN exists only within a squaring.
    pub(crate) fn pause_at(self) -> u64 {
        match self.kind {
            Kind::NotANumber => self.iteration.saturating_sub(1),
            _ => self.iteration,
        }
    }

    pub(crate) fn announcement(self) -> Event {
        Event::Notice(format!("injecting the fault at iteration {}", self.iteration))
    }

    /// What the fault makes of `residue`, or `None` if the engine must spoil it instead.
    ///
    /// A rehearsal is of no use unless it can tell a working check from a broken one, so it flips
    /// a bit whose flip `is_visible` to the check.
    pub(crate) fn apply(
        self,
        residue: &Residue,
        is_visible: impl Fn(&Residue) -> bool,
    ) -> Option<Residue> {
        match self.kind {
            Kind::Flip => {
                let mut flips = (0..20).map(|bit| residue.with_bit_flipped(bit));
                let visible = flips.find(is_visible);
                Some(visible.unwrap_or_else(|| residue.with_bit_flipped(0)))
            }
            Kind::Zero => Some(Residue::new(residue.exponent(), 0)),
            Kind::NotANumber => None,
        }
    }
}

impl FromStr for Fault {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parse = || {
            let (kind, iteration) = text.split_once('@')?;
            let kind = match kind.to_ascii_lowercase().as_str() {
                "flip" => Kind::Flip,
                "zero" => Kind::Zero,
                "nan" => Kind::NotANumber,
                _ => return None,
            };
            Some(Self { kind, iteration: iteration.parse().ok()? })
        };
        parse().ok_or_else(|| Error::NotAFault { text: text.to_owned() })
    }
}
