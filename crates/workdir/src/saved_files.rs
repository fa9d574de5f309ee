//! What a job's folder under `checkpoints/` tells at little cost, and without its lock.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use minim_primality::{Checkpoints, ErrorCounts, PrpFiles};
use serde::Deserialize;

/// A checkpoint's envelope and its line of JSON come to far less than this.
const MAX_HEADER_BYTES: u64 = 4096;

/// The disk that the work in the folder `saved` takes, with its proof's residues wherever they are.
pub(crate) fn disk_bytes(saved: &Path) -> u64 {
    let residues = PrpFiles::new(saved.to_owned()).residues();
    bytes_below(saved) + if residues.starts_with(saved) { 0 } else { bytes_below(&residues) }
}

fn bytes_below(folder: &Path) -> u64 {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let bytes = |entry: fs::DirEntry| match entry.metadata() {
        Ok(found) if found.is_dir() => bytes_below(&entry.path()),
        found => found.map_or(0, |found| found.len()),
    };
    entries.map(bytes).sum()
}

/// The errors that the furthest checkpoint of a test has counted. Its residues are not read.
pub(crate) fn errors(saved: &Path) -> Option<u32> {
    #[derive(Deserialize)]
    struct Header {
        errors: ErrorCounts,
    }
    let checkpoints = Checkpoints::new(saved.to_owned());
    let furthest = *checkpoints.generations().list().ok()?.first()?;
    let file = File::open(checkpoints.generations().path(furthest)).ok()?;
    let line = BufReader::new(file.take(MAX_HEADER_BYTES)).lines().nth(1)?.ok()?;
    Some(serde_json::from_str::<Header>(&line).ok()?.errors.total())
}
