//! `config.txt`, in which gpuowl and PRPLL keep flags. The last of each counts.

use std::path::Path;

use super::settings::{DeviceNumber, PeerSettings, Setting, SettingsFile};
use crate::text::TextError;

const MAX_PROOF_POWER: u32 = 12;

/// The `config.txt` of `folder`.
pub fn settings(folder: &Path) -> Result<PeerSettings, TextError> {
    let mut file = SettingsFile::read(&folder.join("config.txt"), |lines| {
        let mut settings: Vec<_> = lines.flat_map(|(number, line)| parse(number, &line)).collect();
        settings.sort_by_key(|setting| std::cmp::Reverse(setting.line));
        settings
    })?;
    // PRPLL numbers its log and its work files, and has no one file of results.
    let is_gpuowl = folder.join("gpuowl.log").is_file()
        || !file.is_empty() && folder.join("worktodo.txt").is_file();
    let taken = PeerSettings {
        user: file.name(&["-user"])?,
        computer: file.name(&["-cpu"])?,
        results_file: file.name(&["-results"])?.or(is_gpuowl.then(|| "results.txt".into())),
        residue_dir: file.name(&["-tmpDir"])?,
        device: file.device(&["-device", "-d"]).map(DeviceNumber::Prpll),
        proof_power: file.number(&["-proof"], 0..=99).map(|power| power.min(MAX_PROOF_POWER)),
        ..PeerSettings::default()
    };
    Ok(file.finish(taken))
}

/// The flags of a line, the last first. A value runs up to the next flag or comment, though it may
/// itself begin with `#`.
fn parse(line: usize, text: &str) -> Vec<Setting> {
    let mut settings = Vec::<Setting>::new();
    for (word, is_quoted) in words(text) {
        let is_flag = word.starts_with('-') && word.contains(char::is_alphabetic);
        match settings.last_mut() {
            _ if is_flag && !is_quoted => {
                settings.push(Setting { line, key: word.into(), value: String::new() });
            }
            Some(last) if last.value.is_empty() && word != "#" => last.value = word.into(),
            Some(last) if is_quoted || !word.starts_with('#') => last.value += &format!(" {word}"),
            _ => break,
        }
    }
    settings.reverse();
    settings
}

/// Each word, and whether it stood in quotes. A backslash escapes nothing: it is part of a Windows path.
fn words(mut text: &str) -> impl Iterator<Item = (&str, bool)> {
    std::iter::from_fn(move || {
        text = text.trim_start();
        let first = text.chars().next()?;
        let quoted = text.strip_prefix(['"', '\'']).and_then(|rest| rest.split_once(first));
        let word;
        (word, text) = quoted.or(text.split_once(char::is_whitespace)).unwrap_or((text, ""));
        Some((word, quoted.is_some()))
    })
}
