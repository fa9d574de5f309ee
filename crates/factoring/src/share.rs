//! How much of a card factoring may take, when a test has the rest.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A part of each multiprocessor's registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Share {
    percent: u32,
}

impl Share {
    /// 50%.
    pub const HALF: Self = Self { percent: 50 };

    /// Every share, ascending.
    pub const ALL: [Self; 3] = [Self { percent: 25 }, Self::HALF, Self { percent: 75 }];

    /// 25, 50 or 75.
    pub fn percent(self) -> u32 {
        self.percent
    }

    /// Of the 1,024 that fill a multiprocessor's registers.
    pub(crate) fn threads(self) -> u32 {
        256 * (self.percent / 25).max(1)
    }
}

impl fmt::Display for Share {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}%", self.percent())
    }
}
