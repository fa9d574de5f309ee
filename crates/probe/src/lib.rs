//! Measuring a card.
//!
//! [`bandwidth`] times its transfers. [`profile`] measures its ceilings, and says what bounds each
//! workload.

pub mod bandwidth;
pub mod profile;
