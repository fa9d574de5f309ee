//! Proofs of PRP tests (Pietrzak, 2018), in version 2 of the format of GIMPS.
//!
//! A test claims that A^(2^S) = B. A proof gives the residue halfway, the *middle*, which makes two
//! claims of half the span. A hash then picks a random combination of them, which is one claim
//! again. After n middles, the proof's *power*, what is left takes only p / 2^n squarings to check.

mod build;
mod disk;
mod file;
mod plan;
mod prover;
mod residues;
mod verify;

use minim_mersenne::{Cofactor, Residue};
use sha3::{Digest, Sha3_256};

pub(crate) use disk::RESIDUES;
pub use file::Proof;
pub use plan::MAX_PROOF_POWER;
pub(crate) use prover::Proved;
pub use prover::{ProofSummary, ProofTimes, time_proof};
pub use residues::PeerResidues;
pub(crate) use residues::Residues;
pub use verify::Verdict;

/// What a proof says: the number, its last residue B = 3^(2^p), and the middles.
struct Contents {
    number: Cofactor,
    last: Residue,
    middles: Vec<Residue>,
}

/// The chain of hashes from which each middle's challenge comes.
struct Challenges([u8; 32]);

impl Challenges {
    fn new(last: &Residue) -> Self {
        Self(Sha3_256::digest(last.to_le_bytes()).into())
    }

    fn after(&mut self, middle: &Residue) -> u64 {
        let hasher = Sha3_256::new().chain_update(self.0).chain_update(middle.to_le_bytes());
        self.0 = hasher.finalize().into();
        u64::from_le_bytes(self.0.as_chunks().0[0])
    }
}
