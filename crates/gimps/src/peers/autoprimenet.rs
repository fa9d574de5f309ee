//! What AutoPrimeNet's `prime.ini` says of the files that it shares with a program.

use std::path::Path;

use super::ini;
use super::settings::{PeerSettings, SettingsFile};
use crate::text::TextError;

/// The program that AutoPrimeNet takes minim for, and whose files it therefore reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Cudalucas,
    Gpuowl,
    Mfaktc,
    Mfakto,
    Mlucas,
    Prmers,
    Prpll,
    Unknown,
}

/// The key that turns each mode on, and where that mode looks for results unless it is told.
const MODES: [(&str, Mode, &str); 7] = [
    ("cudalucas", Mode::Cudalucas, "results.txt"),
    ("gpuowl", Mode::Gpuowl, "results.txt"),
    ("mfaktc", Mode::Mfaktc, "results.json.txt"),
    ("mfakto", Mode::Mfakto, "results.json.txt"),
    ("mlucas", Mode::Mlucas, "results.txt"),
    ("prmers", Mode::Prmers, "results.txt"),
    ("prpll", Mode::Prpll, "results-0.txt"),
];

/// The mode of the AutoPrimeNet that serves `folder`, if one does, and its names for the files there.
pub fn settings(folder: &Path) -> Result<Option<(Mode, PeerSettings)>, TextError> {
    let Some(mut file) = serving(folder)? else { return Ok(None) };
    let mut is_on = |key| {
        let value = file.take_all(&[key]).pop().map(|setting| setting.value.to_lowercase());
        matches!(value.as_deref(), Some("true" | "yes" | "on" | "1"))
    };
    let chosen = MODES.into_iter().find(|(key, ..)| is_on(*key));
    let mode = chosen.map_or(Mode::Unknown, |(_, mode, _)| mode);
    let mut names = PeerSettings::default();
    // It stores these in every mode, and for PRPLL disregards them.
    if mode != Mode::Prpll {
        names.work_file = file.name(&["work_file"])?.filter(|name| name != "worktodo.txt");
        names.results_file = file.name(&["results_file"])?;
    }
    names.results_file = names.results_file.or(chosen.map(|(.., results)| results.into()));
    Ok(Some((mode, names)))
}

/// The `prime.ini` of `folder`, or the one above if that gives `folder` to a worker.
fn serving(folder: &Path) -> Result<Option<SettingsFile>, TextError> {
    if folder.join("prime.ini").is_file() {
        return ini::read(&folder.join("prime.ini")).map(Some);
    }
    let (above, here) = (folder.join(".."), folder.join(".").canonicalize().ok());
    let mut file = ini::read(&above.join("prime.ini"))?;
    let mut workers = file.take_all(&["directory"]).into_iter();
    Ok(workers.any(|it| above.join(it.value).canonicalize().ok() == here).then_some(file))
}
