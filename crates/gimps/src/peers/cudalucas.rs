//! CUDALucas's settings, and its checkpoints: a shifted residue, then ten words of which the last is
//! a checksum.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use minim_mersenne::{Exponent, Residue};

use super::checkpoint::{
    LlState, ReadError, check_exponent, check_sum, may_be_file, read_start, residue_bytes,
    wrong_size,
};
use super::ini;
use super::settings::{DeviceNumber, PeerSettings};
use crate::mfaktc::OLD_CRC;
use crate::text::TextError;

const TRAILER_BYTES: usize = 40;

/// What marks a file that minim wrote, in a word that CUDALucas leaves 0 and AutoPrimeNet ignores.
const OWN_MARK: u32 = u32::from_le_bytes(*b"mini");

/// The `CUDALucas.ini` of `folder`.
pub fn settings(folder: &Path) -> Result<PeerSettings, TextError> {
    let mut file = ini::read(&folder.join("CUDALucas.ini"))?;
    let usual_results = (!file.is_empty()).then(|| "results.txt".into());
    let taken = PeerSettings {
        work_file: file.name(&["WorkFile"])?,
        results_file: file.name(&["ResultsFile"])?.or(usual_results),
        device: file.device(&["DeviceNumber"]).map(DeviceNumber::Cuda),
        // The file is shipped with 0, so only the opposite is a choice.
        polite: file.switch("Polite").filter(|&is_polite| is_polite),
        ..ini::credit(&mut file)?
    };
    Ok(file.finish(taken))
}

/// Where CUDALucas keeps its newest checkpoint, which is all that AutoPrimeNet reads.
pub fn newest(folder: &Path, exponent: Exponent) -> PathBuf {
    folder.join(format!("c{exponent}"))
}

/// The names, without end, under which that checkpoint may make way for a [`progress_file`].
pub fn imported_names(newest: &Path) -> impl Iterator<Item = PathBuf> {
    let later = (2..).map(|count| format!("imported-{count}"));
    ["imported".to_owned()].into_iter().chain(later).map(|ending| newest.with_extension(ending))
}

/// The checkpoints of `exponent` that `folder` has.
pub fn checkpoints(folder: &Path, exponent: Exponent) -> Vec<PathBuf> {
    let newest = newest(folder, exponent);
    let renamed = imported_names(&newest).take_while(|path| path.is_file());
    let paths = renamed.chain([folder.join(format!("t{exponent}")), newest.clone()]);
    paths.filter(|path| may_be_file(path) && !is_progress_file(path)).collect()
}

/// The iteration that a checkpoint claims, from its trailer alone.
pub fn iteration(path: &Path, exponent: Exponent) -> Result<u64, ReadError> {
    if path.metadata()?.len() != (residue_bytes(exponent) + TRAILER_BYTES) as u64 {
        return Err(wrong_size(exponent));
    }
    let [p, _, next, ..] = trailer(path)?;
    check_exponent(p.into(), exponent)?;
    Ok(next.saturating_sub(1).into())
}

pub fn read(path: &Path, exponent: Exponent) -> Result<LlState, ReadError> {
    let length = residue_bytes(exponent);
    let bytes = read_start(path, length + TRAILER_BYTES + 1)?;
    if bytes.len() != length + TRAILER_BYTES {
        return Err(wrong_size(exponent));
    }
    let [p, _, next, shift, .., checksum] = words(&bytes[length..]);
    check_sum(checksum == OLD_CRC.checksum(&bytes[..bytes.len() - 4]))?;
    check_exponent(p.into(), exponent)?;
    let residue = Residue::from_le_bytes(exponent, &bytes[..length]).unshifted(shift.into());
    Ok(LlState { iteration: next.saturating_sub(1).into(), shift: shift.into(), residue })
}

/// A file that tells AutoPrimeNet how far a test has come. With no residue and no checksum, it is
/// nothing to resume from.
pub fn progress_file(
    exponent: Exponent,
    fft_length: u32,
    iteration: u64,
    elapsed: Duration,
) -> Vec<u8> {
    let (p, next) = (exponent.get() as u32, iteration as u32 + 1);
    let time = (elapsed.as_micros() >> 15).try_into().unwrap_or(u32::MAX);
    let trailer = [p, fft_length, next, 0, time, 0, 0, OWN_MARK, 0, 0].map(u32::to_le_bytes);
    [&vec![0; residue_bytes(exponent)], trailer.as_flattened()].concat()
}

pub fn is_progress_file(path: &Path) -> bool {
    path.is_file() && matches!(trailer(path), Ok([.., OWN_MARK, 0, 0]))
}

fn trailer(path: &Path) -> io::Result<[u32; 10]> {
    let (mut file, mut bytes) = (File::open(path)?, [0; TRAILER_BYTES]);
    file.seek(SeekFrom::End(-(TRAILER_BYTES as i64)))?;
    file.read_exact(&mut bytes).map(|()| words(&bytes))
}

fn words(trailer: &[u8]) -> [u32; 10] {
    std::array::from_fn(|index| u32::from_le_bytes(trailer.as_chunks().0[index]))
}
