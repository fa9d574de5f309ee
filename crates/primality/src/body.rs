//! The body of each file that holds residues: a line of JSON, then each one's little-endian bytes.

use minim_mersenne::{Exponent, Residue};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) fn encode(header: &impl Serialize, residues: &[&Residue]) -> Vec<u8> {
    let mut body = serde_json::to_vec(header).expect("a header is plain data");
    body.push(b'\n');
    residues.iter().for_each(|residue| body.extend(residue.to_le_bytes()));
    body
}

/// The header, and the bytes after it.
pub(crate) fn header<H: DeserializeOwned>(body: &[u8]) -> Result<(H, &[u8]), String> {
    let length = body.iter().position(|&byte| byte == b'\n').map_or(body.len(), |end| end + 1);
    let (line, bytes) = body.split_at(length);
    Ok((serde_json::from_slice(line).map_err(|error| error.to_string())?, bytes))
}

/// The `N` residues in `bytes`, if the exponent and iteration that were `found` are those `expected`.
pub(crate) fn residues<const N: usize>(
    bytes: &[u8],
    found: (Exponent, u64),
    expected: (Exponent, u64),
) -> Result<[Residue; N], String> {
    let ((exponent, iteration), length) = (found, Residue::byte_length(found.0));
    if found != expected {
        return Err(format!("it holds iteration {iteration} of M{exponent}"));
    }
    if bytes.len() != N * length {
        return Err(format!("it is of the wrong length for M{exponent}"));
    }
    Ok(std::array::from_fn(|index| {
        Residue::from_le_bytes(exponent, &bytes[index * length..][..length])
    }))
}
