//! How much of a card factoring may take, when a test has the rest.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A part of each multiprocessor's registers. A block of factoring takes a quarter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Share {
    percent: u32,
}

impl Share {
    /// Two blocks.
    pub const HALF: Self = Self { percent: 50 };

    /// Every share, ascending.
    pub const ALL: [Self; 3] = [Self { percent: 25 }, Self::HALF, Self { percent: 75 }];

    /// 25, 50 or 75.
    pub fn percent(self) -> u32 {
        self.percent
    }

    pub(crate) fn blocks(self) -> u32 {
        (self.percent / 25).max(1)
    }
}

impl fmt::Display for Share {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}%", self.percent())
    }
}
