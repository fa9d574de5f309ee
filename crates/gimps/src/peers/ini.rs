//! Settings in lines of `Key=value`, as every peer but gpuowl and PRPLL has them.

use std::path::Path;

use super::settings::{PeerSettings, Setting, SettingsFile};
use crate::text::TextError;

pub(crate) fn read(path: &Path) -> Result<SettingsFile, TextError> {
    SettingsFile::read(path, |lines| {
        let mut settings: Vec<_> =
            lines.filter_map(|(number, line)| parse(number, &line)).collect();
        // The peers take a key only in the first column, so indenting one is a way to disable it.
        settings.sort_by_key(|(is_indented, _)| *is_indented);
        settings.into_iter().map(|(_, setting)| setting).collect()
    })
}

/// A value is the rest of its line, `#` and all, as it is for the peers. No name has a tab in it, so
/// a comment may follow one.
fn parse(line: usize, text: &str) -> Option<(bool, Setting)> {
    let (key, value) = text.split_once('=')?;
    let (is_indented, key) = (key.starts_with(char::is_whitespace), key.trim().to_owned());
    let is_key = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    // Nor has a PrimeNet account a space in it.
    let is_account = key.eq_ignore_ascii_case("V5UserID");
    let starts_comment = |&(at, _): &(usize, &str)| {
        let (before, gap) = (&value[..at], value[..at].trim_end().len());
        before[gap..].contains('\t') || is_account && gap < at
    };
    let end = value.match_indices(['#', ';']).find(starts_comment).map_or(value.len(), |it| it.0);
    let value = value[..end].trim();
    let value = value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(value);
    is_key.then(|| (is_indented, Setting { line, key, value: value.to_owned() }))
}

/// Whom results credit. All these programs use Prime95's keys for that.
pub(crate) fn credit(file: &mut SettingsFile) -> Result<PeerSettings, TextError> {
    let (user, computer) = (file.name(&["V5UserID"])?, file.name(&["ComputerID"])?);
    Ok(PeerSettings { user, computer, ..PeerSettings::default() })
}

/// The settings at `path` of a program whose saved work minim cannot go on with: only whom they credit.
pub fn credit_only(path: &Path) -> Result<PeerSettings, TextError> {
    let mut file = read(path)?;
    credit(&mut file).map(|taken| file.finish(taken))
}
