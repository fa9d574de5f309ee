//! Making the middles from the saved residues.
//!
//! Middle n folds 2^(n−1) residues as a binary tree: a node is its left child to the power of its
//! depth's challenge, times its right child. Depth first, that needs one slot for each depth.

use minim_mersenne::{Cofactor, Residue};
use minim_squaring::{Prepared, Slot};

use super::plan::points_of_middle;
use super::{Challenges, Contents, Residues};
use crate::background::ahead;
use crate::calculator::{Calculator, Halt};

/// A residue, or why it cannot be had.
type Leaf = Result<Prepared, String>;

/// The proof of the highest power for which all residues can be read, which may be 0.
pub(super) fn build(
    calculator: &mut Calculator,
    number: &Cofactor,
    last: &Residue,
    residues: &mut Residues,
) -> Result<Contents, Halt> {
    let power = residues.power();
    let slots = calculator.begin(power as usize, 64 << power)?;
    let (mut hashes, mut nodes, mut middles) = (Challenges::new(last), Vec::new(), Vec::new());
    for (level, slot) in (1..=power).zip(slots) {
        let (files, loader) = (residues.files().clone(), calculator.engine.loader());
        let read = move |iteration| Ok(loader.prepare(files.read(iteration)?));
        let mut leaves = ahead(points_of_middle(number.exponent(), level), read);
        if let Err(cause) = fold(calculator, &nodes, &mut leaves)? {
            residues.lower_to(level - 1, &cause, calculator.report);
            break;
        }
        let middle = calculator.value()?;
        nodes.push((hashes.after(&middle), slot));
        middles.push(middle);
    }
    Ok(Contents { number: number.clone(), last: last.clone(), middles })
}

/// Leaves in the engine the tree over the next leaves, which has a challenge and a slot at each depth.
fn fold(
    calculator: &mut Calculator,
    nodes: &[(u64, Slot)],
    leaves: &mut impl Iterator<Item = Leaf>,
) -> Result<Result<(), String>, Halt> {
    let Some((&(challenge, left), below)) = nodes.split_first() else {
        return Ok(match leaves.next().expect("a middle has a point for each leaf") {
            Ok(leaf) => Ok(calculator.engine.load_prepared(leaf)?),
            Err(cause) => Err(cause),
        });
    };
    if let Err(cause) = fold(calculator, below, leaves)? {
        return Ok(Err(cause));
    }
    calculator.raise(challenge)?;
    calculator.engine.hold(left)?;
    match fold(calculator, below, leaves)? {
        Ok(()) => calculator.multiply(left).map(Ok),
        missing => Ok(missing),
    }
}
