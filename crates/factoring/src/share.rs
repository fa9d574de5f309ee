//! How much of a card factoring may take, when a test has the rest.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A part of each multiprocessor's registers. A block of factoring takes a quarter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    pub(crate) blocks: u32,
}

impl Share {
    /// Two blocks.
    pub const HALF: Self = Self { blocks: 2 };

    /// Every share, ascending.
    pub const ALL: [Self; 3] = [Self { blocks: 1 }, Self::HALF, Self { blocks: 3 }];

    /// 25, 50 or 75.
    pub fn percent(self) -> u32 {
        25 * self.blocks
    }
}

impl fmt::Display for Share {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}%", self.percent())
    }
}
