//! What the peers' checkpoints of tests share. One is read for one exponent, which fixes its size before
//! any of it is taken into memory.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use minim_mersenne::{Exponent, Residue};

/// A point of a Lucas-Lehmer test.
#[derive(Clone, Debug)]
pub struct LlState {
    pub iteration: u64,
    /// The shift at which the program held the residue.
    pub shift: u64,
    /// Unshifted.
    pub residue: Residue,
}

/// Why a peer's file gave nothing.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// This may pass, and says nothing of what the file holds.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It was read, and this is what is wrong with it.
    #[error("{0}")]
    Unusable(String),
}

/// Whether `path` is a file, or an error hides what it is. Reading it then gives that error.
pub fn may_be_file(path: &Path) -> bool {
    path.metadata().map_or_else(|error| !is_absence(&error), |metadata| metadata.is_file())
}

pub(super) fn is_absence(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// These programs store a residue as 32-bit words, the lowest first.
pub(super) fn residue_bytes(exponent: Exponent) -> usize {
    exponent.get().div_ceil(32) as usize * 4
}

/// The first `count` bytes of the file at `path`, or all if it has fewer.
pub(super) fn read_start(path: &Path, count: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(count as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub(super) fn wrong_size(exponent: Exponent) -> ReadError {
    ReadError::Unusable(format!("it is of the wrong size for M{exponent}"))
}

pub(super) fn check_sum(is_right: bool) -> Result<(), ReadError> {
    if is_right { Ok(()) } else { Err(ReadError::Unusable("its checksum does not match".into())) }
}

pub(super) fn check_exponent(found: u64, exponent: Exponent) -> Result<(), ReadError> {
    let is_right = found == exponent.get();
    if is_right { Ok(()) } else { Err(ReadError::Unusable(format!("it belongs to M{found}"))) }
}
