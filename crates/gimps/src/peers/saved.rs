//! Recognising the peers' saved state by its names, whether or not minim can read it.

use std::fs;
use std::path::{Path, PathBuf};

use minim_mersenne::Exponent;

use super::cudalucas;
use crate::mfaktc::Checkpoint;
use crate::read_text;

/// A file in which a peer has saved work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SavedFile {
    pub path: PathBuf,
    pub exponent: Exponent,
    /// Who writes such files, as in `Prime95's or Mlucas's`.
    pub whose: &'static str,
}

/// The saved state in `folder`, in order.
pub fn saved_files(folder: &Path) -> Vec<SavedFile> {
    let mut found = Vec::new();
    for (name, path) in entries(folder) {
        if let Some(exponent) = decimal(name.trim_start_matches("ll-")) {
            let is_state = |name: &str| {
                [".prp", ".ll", ".owl", ".p1", ".p1final", ".p2"]
                    .iter()
                    .any(|it| name.ends_with(it))
            };
            let (files, whose) = (entries(&path), "gpuowl's or PRPLL's");
            let files = files.filter(|(name, _)| is_state(name));
            found.extend(files.map(|(_, path)| SavedFile { path, exponent, whose }));
        } else if path.is_file()
            && let Some((exponent, whose)) = recognise(&name, &path)
        {
            found.push(SavedFile { path, exponent, whose });
        }
    }
    found.sort_by(|a, b| a.path.cmp(&b.path));
    found
}

fn entries(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> + use<> {
    let (entries, folder) = (fs::read_dir(folder.join(".")).into_iter(), folder.to_owned());
    let names = entries.flatten().flatten().filter_map(|it| it.file_name().into_string().ok());
    names.map(move |name| (name.clone(), folder.join(name)))
}

fn recognise(name: &str, path: &Path) -> Option<(Exponent, &'static str)> {
    let (stem, ending) = name.split_once('.').unwrap_or((name, ""));
    let is_progress_file = || {
        let text = read_text(path, Checkpoint::MAX_BYTES);
        text.is_ok_and(|text| text.is_some_and(|text| Checkpoint::is_ours(&text)))
    };
    Some(match (stem.split_at_checked(1)?, ending) {
        (("M", rest), "ckp" | "ckp.bu") if !is_progress_file() => {
            (decimal(rest.split('_').next()?)?, "mfaktc's or mfakto's")
        }
        (("c" | "t", rest), "") if rest.ends_with("s1") || rest.ends_with("s2") => {
            (decimal(&rest[..rest.len() - 2])?, "CUDAPm1's")
        }
        (("c" | "t", rest), "")
            if !cudalucas::is_progress_file(path) && decimal(rest).is_some() =>
        {
            (decimal(rest)?, "CUDALucas's")
        }
        (
            ("p" | "q" | "f" | "m" | "n" | "e", rest),
            "" | "bu" | "bu2" | "bu3" | "s1" | "s2" | "residues",
        ) => (decimal(rest).or_else(|| lettered(rest))?, "Prime95's or Mlucas's"),
        _ => return None,
    })
}

fn decimal(digits: &str) -> Option<Exponent> {
    Exponent::new(digits.parse().ok()?).ok()
}

/// Prime95 writes an exponent from 10 to 80 million as its last six digits and a letter for its
/// millions, whose place among the first three characters extends its range.
fn lettered(text: &str) -> Option<Exponent> {
    let place =
        text.find(|c: char| c.is_ascii_uppercase()).filter(|&at| at < 3 && text.len() == 7)?;
    let millions = 10 + 25 * place + usize::from(text.as_bytes()[place] - b'A');
    decimal(&format!("{millions}{}{}", &text[..place], &text[place + 1..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prime95s_letters_stand_for_millions() {
        for (text, p) in [("P964951", 25_964_951), ("8W85161", 57_885_161), ("23R2917", 77_232_917)]
        {
            assert_eq!(lettered(text).map(Exponent::get), Some(p), "{text}");
        }
    }
}
