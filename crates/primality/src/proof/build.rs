//! Making the middles from the saved residues.
//!
//! Middle n folds 2^(n−1) residues as a binary tree: a node is its left child to the power of its
//! depth's challenge, times its right child. Depth first, that needs one slot for each depth.

use minim_job::Event;
use minim_mersenne::{Cofactor, Residue};
use minim_squaring::{Prepared, Slot};

use super::challenges::Challenges;
use super::file::Contents;
use super::plan::points_of_middle;
use super::residues::ResidueFiles;
use crate::Error;
use crate::background::prefetch;
use crate::calculator::{Calculator, Halt};
use crate::retry::proves_loss;

pub(super) struct Built {
    pub(super) contents: Contents,
    /// The damaged or missing residue for which it has fewer middles than were asked, or none.
    pub(super) lost: Option<minim_store::Error>,
}

/// The proof of `power`, or of the highest power below for which no residue is lost.
pub(super) fn build(
    calculator: &mut Calculator,
    number: &Cofactor,
    last: &Residue,
    files: &ResidueFiles,
    power: u32,
) -> Result<Built, Halt> {
    (calculator.report)(Event::Notice(format!("building the proof of power {power}")));
    let slots = calculator.begin(power as usize, 64 << power)?;
    let (mut hashes, mut nodes) = (Challenges::new(last), Vec::new());
    let mut contents = Contents { number: number.clone(), last: last.clone(), middles: Vec::new() };
    for (level, slot) in (1..=power).zip(slots) {
        let (files, length) = (files.clone(), calculator.engine.length());
        let read = move |iteration| Ok(Prepared::new(&files.read(iteration)?, length));
        let mut leaves = prefetch(points_of_middle(number.exponent(), level), read);
        match fold(calculator, &nodes, &mut leaves) {
            Err(Halt::Failed(Error::Store(lost))) if proves_loss(&lost) => {
                return Ok(Built { contents, lost: Some(lost) });
            }
            Err(Halt::Failed(Error::Store(error))) => return Err(Error::ProofFile(error).into()),
            folded => folded?,
        }
        let middle = calculator.value()?;
        nodes.push((hashes.after(&middle), slot));
        contents.middles.push(middle);
    }
    Ok(Built { contents, lost: None })
}

/// Leaves in the engine the tree over the next leaves, which has a challenge and a slot at each depth.
fn fold(
    calculator: &mut Calculator,
    nodes: &[(u64, Slot)],
    leaves: &mut impl Iterator<Item = Result<Prepared, minim_store::Error>>,
) -> Result<(), Halt> {
    let Some((&(challenge, left), below)) = nodes.split_first() else {
        let leaf = leaves.next().expect("a middle has a point for each leaf")?;
        return Ok(calculator.engine.load_prepared(leaf)?);
    };
    fold(calculator, below, leaves)?;
    calculator.raise(challenge)?;
    calculator.engine.hold(left)?;
    fold(calculator, below, leaves)?;
    calculator.multiply(left)
}
