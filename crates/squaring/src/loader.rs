//! Loading in two parts, so that the slow one can be done ahead and on other threads.

use minim_mersenne::Residue;

use crate::layout::WordLayout;

/// Puts residues into the form that one engine takes. The default leaves them as they are.
#[derive(Clone, Copy, Debug, Default)]
pub struct Loader(pub(crate) Option<WordLayout>);

/// A residue that any engine can load, and the one that it was prepared for can load quickly.
pub struct Prepared(pub(crate) Form);

pub(crate) enum Form {
    Plain(Residue),
    Words(WordLayout, Vec<i32>),
}

impl Loader {
    /// The slow part of loading `residue`.
    ///
    /// # Panics
    /// If it is of another exponent than the engine's.
    pub fn prepare(&self, residue: Residue) -> Prepared {
        Prepared(match self.0 {
            Some(layout) => Form::Words(layout, layout.split(&residue)),
            None => Form::Plain(residue),
        })
    }
}

impl Prepared {
    pub(crate) fn into_residue(self) -> Residue {
        match self.0 {
            Form::Plain(residue) => residue,
            Form::Words(layout, words) => layout.join(&words),
        }
    }
}
