//! The speeds to assume of a device that is known only as a running job names it.

use super::{Speeds, known_cards};

impl Speeds {
    /// Those of `title`, such as `GPU 0 (Tesla T4)`, if it names one device.
    pub(crate) fn of_title(title: &str) -> Option<Self> {
        match title.trim_end_matches(')').split_once(" (") {
            Some((name, _)) if name.starts_with("opencl:") => Some(Self::of_opencl(None)),
            Some((_, model)) => Some(Self::of_card(&known_cards::limits_of(model), None)),
            None => title.contains("CPU").then(|| Self::of_cpu(1)),
        }
    }
}
