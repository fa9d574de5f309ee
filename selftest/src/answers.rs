//! The expected values in `data/`, which come from GMP and from other programs.

use std::str::FromStr;

use minim_factoring::Stretch;
use minim_mersenne::{Exponent, Res64};

const RESIDUES: [&str; 2] =
    [include_str!("../data/residues.csv"), include_str!("../data/peer-residues.csv")];
const CHECKSUMS: &str = include_str!("../data/checksums.csv");

/// The low bits of one iteration of an LL test.
#[derive(Clone, Copy, Debug)]
pub(crate) struct KnownResidue {
    pub(crate) exponent: Exponent,
    pub(crate) iteration: u64,
    pub(crate) res64: Res64,
}

/// A stretch of candidates, and what testing them must give.
pub(crate) struct KnownStretch {
    pub(crate) name: String,
    pub(crate) stretch: Stretch,
    pub(crate) candidates: u32,
    /// The sums of 2^p mod q and of 2^−p mod q, modulo 2^64.
    pub(crate) powers: u64,
    pub(crate) inverses: u64,
    pub(crate) factor: u128,
}

/// Every known residue, by exponent and then by iteration.
pub(crate) fn residues() -> Vec<KnownResidue> {
    let read = |row: Vec<&str>| KnownResidue {
        exponent: exponent(row[0]),
        iteration: number(row[1]),
        res64: Res64(hex(row[2])),
    };
    let mut residues: Vec<_> = RESIDUES.into_iter().flat_map(rows).map(read).collect();
    residues.sort_by_key(|known| (known.exponent.get(), known.iteration));
    residues
}

/// The known stretches of `length` candidates that are sieved to `depth`.
pub(crate) fn stretches(length: u32, depth: u32) -> Vec<KnownStretch> {
    let read = |row: Vec<&str>| KnownStretch {
        name: format!("M{} from k = {}", row[0], row[1]),
        stretch: Stretch::new(exponent(row[0]), number(row[1]), length, depth)
            .expect("each stretch keeps to one bit level"),
        candidates: number(row[4]),
        powers: hex(row[5]),
        inverses: hex(row[6]),
        factor: number(row[7]),
    };
    let is_wanted = |row: &Vec<&str>| (number(row[2]), number(row[3])) == (length, depth);
    rows(CHECKSUMS).filter(is_wanted).map(read).collect()
}

/// The fields of each row after a table's credit and heading.
fn rows(table: &str) -> impl Iterator<Item = Vec<&str>> {
    table.lines().skip(2).map(|row| row.split(',').collect())
}

fn number<T: FromStr>(field: &str) -> T {
    field.parse().ok().expect("the tables hold numbers")
}

fn hex(field: &str) -> u64 {
    u64::from_str_radix(field, 16).expect("the tables hold hex digits")
}

fn exponent(field: &str) -> Exponent {
    Exponent::new(number(field)).expect("the tables' exponents are prime")
}
