//! The checkpoints and proof residues of PRPLL, and of gpuowl 6 and 7 before it. A checkpoint is a line
//! of text and one unshifted residue.

use std::path::{Path, PathBuf};
use std::{fs, io};

use minim_mersenne::{Exponent, Res64, Residue};

use super::checkpoint::{
    LlState, ReadError, check_exponent, check_sum, is_absence, may_be_file, read_start,
    residue_bytes, wrong_size,
};

const MAX_HEADER_BYTES: usize = 256;
const CRC_BYTES: usize = 4;

/// A point of a PRP test, at the end of a block.
#[derive(Clone, Debug)]
pub struct PrpState {
    pub iteration: u64,
    pub block: u64,
    /// Gerbicz's product, from which the residue follows.
    pub product: Residue,
    /// The low bits of that residue.
    pub res64: Res64,
    /// The checks that have failed so far.
    pub errors: u32,
}

/// How a release guards the residue of a checkpoint.
enum Checksum {
    /// zlib's CRC-32, in the first line.
    Crc(u32),
    /// The same, just before the residue.
    LeadingCrc,
    /// 64 bits of BLAKE2b, over the exponent and the iteration too.
    Blake2 { hash: u64, iteration: u32 },
    /// Only the res64 in the first line.
    None,
}

/// The folders, within `folder`, that may hold checkpoints of `exponent`.
pub fn own_folders(folder: &Path, exponent: Exponent) -> [PathBuf; 2] {
    [format!("ll-{exponent}"), exponent.to_string()].map(|name| folder.join(name))
}

pub fn is_ll_checkpoint(name: &str) -> bool {
    name.ends_with(".ll") || name.ends_with(".ll.owl")
}

pub fn is_prp_checkpoint(name: &str) -> bool {
    matches!(name.split_once('.'), Some((_, "prp" | "owl")))
}

/// The folder, within `folder`, whose files are the proof residues of `exponent`, named by iteration.
pub fn residue_folder(folder: &Path, exponent: Exponent) -> PathBuf {
    folder.join(exponent.to_string()).join("proof")
}

/// The name and the path of each file in `folder`, if there is such a folder.
pub fn files(folder: &Path) -> io::Result<Vec<(String, PathBuf)>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if is_absence(&error) => return Ok(Vec::new()),
        entries => entries?.collect::<io::Result<Vec<_>>>()?,
    };
    let named = entries.iter().map(|it| (it.file_name().to_string_lossy().into(), it.path()));
    Ok(named.filter(|(_, path)| may_be_file(path)).collect())
}

/// The iteration that a checkpoint claims, from its first line alone.
pub fn iteration(path: &Path, exponent: Exponent) -> Result<u64, ReadError> {
    let (header, _) = split(read_start(path, MAX_HEADER_BYTES)?)?;
    let ["OWL", "LL" | "PRP", _, p, iteration, ..] = values(&header)[..] else {
        return Err(unknown_header());
    };
    check_exponent(number(p)?, exponent)?;
    confirmed(number(iteration)?, path)
}

pub fn read_ll(path: &Path, exponent: Exponent) -> Result<LlState, ReadError> {
    let (header, body) = read_checkpoint(path, exponent)?;
    let (p, iteration, checksum) = match values(&header)[..] {
        ["OWL", "LL", "13", p, iteration, _time] => (p, iteration, Checksum::LeadingCrc),
        ["OWL", "LL", "1", p, iteration, crc] => (p, iteration, Checksum::Crc(number(crc)?)),
        ["OWL", "LL", "1", p, iteration, "0", hash] => {
            let hash = u64::from_str_radix(hash, 16).map_err(|_| unknown_header())?;
            (p, iteration, Checksum::Blake2 { hash, iteration: number(iteration)? })
        }
        _ => return Err(unknown_header()),
    };
    check_exponent(number(p)?, exponent)?;
    Ok(LlState {
        iteration: confirmed(number(iteration)?, path)?,
        shift: 0,
        residue: residue(&body, checksum, exponent)?,
    })
}

pub fn read_prp(path: &Path, exponent: Exponent) -> Result<PrpState, ReadError> {
    let (header, body) = read_checkpoint(path, exponent)?;
    let ["OWL", "PRP", version, p, iteration, block, res64, ref rest @ ..] = values(&header)[..]
    else {
        return Err(unknown_header());
    };
    let (errors, checksum) = match (version, rest) {
        ("13", [errors, _time]) => (*errors, Checksum::LeadingCrc),
        ("12", [errors, crc]) => (*errors, Checksum::Crc(number(crc)?)),
        ("10" | "11", [errors, ..]) => (*errors, Checksum::None),
        ("9", []) => ("0", Checksum::None),
        _ => return Err(unknown_header()),
    };
    check_exponent(number(p)?, exponent)?;
    Ok(PrpState {
        iteration: confirmed(number(iteration)?, path)?,
        block: number(block)?,
        product: residue(&body, checksum, exponent)?,
        res64: res64.to_owned().try_into().map_err(|_| unknown_header())?,
        errors: number(errors)?,
    })
}

/// PRPLL puts the CRC of a proof residue before its words, and gpuowl after them.
pub fn read_residue(path: &Path, exponent: Exponent) -> Result<Residue, ReadError> {
    let body = read_start(path, CRC_BYTES + residue_bytes(exponent) + 1)?;
    residue(&body, Checksum::LeadingCrc, exponent).or_else(|error| {
        let (words, crc) = body.split_last_chunk().ok_or(error)?;
        residue(words, Checksum::Crc(u32::from_le_bytes(*crc)), exponent)
    })
}

/// `iteration`, unless the name `<p>-<iteration>` gives another. No CRC covers the first line, and a
/// test that miscounted would pass every check.
fn confirmed(iteration: u64, path: &Path) -> Result<u64, ReadError> {
    let named = || path.file_stem()?.to_str()?.split_once('-')?.1.parse::<u64>().ok();
    match named().filter(|&named| named != iteration) {
        Some(named) => Err(ReadError::Unusable(format!(
            "its name says iteration {named}, and its first line {iteration}"
        ))),
        None => Ok(iteration),
    }
}

fn read_checkpoint(path: &Path, exponent: Exponent) -> Result<(String, Vec<u8>), ReadError> {
    split(read_start(path, MAX_HEADER_BYTES + CRC_BYTES + residue_bytes(exponent) + 1)?)
}

/// The first line of a checkpoint, and the bytes after it.
fn split(mut bytes: Vec<u8>) -> Result<(String, Vec<u8>), ReadError> {
    let end = bytes.iter().take(MAX_HEADER_BYTES).position(|&byte| byte == b'\n');
    let body = bytes.split_off(end.ok_or_else(unknown_header)? + 1);
    Ok((String::from_utf8_lossy(&bytes).into(), body))
}

/// The words of a header without their names, and with p for `1*2^p-1`.
fn values<'a>(header: &'a str) -> Vec<&'a str> {
    let value = |word: &'a str| {
        let value = word.split_once('=').map_or(word, |(_, value)| value);
        value.strip_prefix("1*2^").and_then(|rest| rest.strip_suffix("-1")).unwrap_or(value)
    };
    header.split_whitespace().map(value).collect()
}

fn residue(body: &[u8], checksum: Checksum, exponent: Exponent) -> Result<Residue, ReadError> {
    let start = if matches!(checksum, Checksum::LeadingCrc) { CRC_BYTES } else { 0 };
    if body.len() != start + residue_bytes(exponent) {
        return Err(wrong_size(exponent));
    }
    let (leading, words) = body.split_at(start);
    check_sum(match checksum {
        Checksum::Crc(crc) => crc == crc32fast::hash(words),
        Checksum::LeadingCrc => leading == crc32fast::hash(words).to_le_bytes(),
        Checksum::Blake2 { hash, iteration } => {
            let counts = [exponent.get() as u32, iteration].map(u32::to_le_bytes);
            let mut state = blake2b_simd::Params::new().hash_length(8).to_state();
            state.update(counts.as_flattened()).update(words).finalize() == hash.to_le_bytes()[..]
        }
        Checksum::None => true,
    })?;
    Ok(Residue::from_le_bytes(exponent, words))
}

fn number<T: std::str::FromStr>(text: &str) -> Result<T, ReadError> {
    text.parse().map_err(|_| unknown_header())
}

fn unknown_header() -> ReadError {
    ReadError::Unusable(
        "its first line is not that of a checkpoint of PRPLL or of gpuowl 6 or 7".into(),
    )
}
