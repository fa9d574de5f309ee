//! Squaring a value many times under Gerbicz's check (2017): the work of a PRP test and of a
//! certification.
//!
//! The iterations are cut into blocks of L. With D the product of the residues that began the
//! blocks so far, the residue x at the end of one satisfies D · x = x₀ · D^(2^L). An error anywhere
//! since x₀ breaks that, so a check covers every iteration before it. D stays on the device.

mod check;
mod schedule;
mod state;

pub(crate) use check::Gerbicz;
pub(crate) use state::{GerbiczState, Seed};
