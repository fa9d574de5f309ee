//! Deliberate faults, with which anyone can watch the checks work.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// One fault to inject, written `flip@N`, `zero@N`, `nan@N` or `unseen@N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    pub kind: FaultKind,
    /// When it happens, in the job's own steps: an iteration, a class or a word of memory.
    pub at: u64,
}

/// What a fault does to the data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FaultKind {
    Flip,
    Zero,
    NotANumber,
    /// A flip that both Jacobi symbols miss. Work that has no such check takes it for any flip.
    Unseen,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "{0:?} is not a fault: write flip@N, zero@N, nan@N or unseen@N, where N is an iteration or a class"
)]
pub struct FaultError(String);

impl FromStr for Fault {
    type Err = FaultError;

    fn from_str(text: &str) -> Result<Self, FaultError> {
        let parse = || {
            let (kind, at) = text.trim().split_once('@')?;
            let kind = match kind.to_ascii_lowercase().as_str() {
                "flip" => FaultKind::Flip,
                "zero" => FaultKind::Zero,
                "nan" => FaultKind::NotANumber,
                "unseen" => FaultKind::Unseen,
                _ => return None,
            };
            Some(Self { kind, at: at.parse().ok()? })
        };
        parse().ok_or_else(|| FaultError(text.to_owned()))
    }
}
