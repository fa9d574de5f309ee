//! The folders that reach one work file through symbolic or hard links.
//!
//! A file does not know its links, so each is entered in a register before any job is taken through it.
//! Runs then lock every name of the file, and claim a job in every folder.

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};

use minim_store::Format;

use crate::Error;
use crate::settings::CHECKPOINTS;

/// The path of a link, as JSON.
const FORMAT: Format = Format::new("link", 1);

/// Enters `path` in its file's register, if it is a link.
pub(crate) fn register(path: &Path) -> Result<(), Error> {
    let is_link = path.is_symlink() || minim_os::hard_link_id(path).is_some();
    if is_link && let Some((register, link)) = register_of(path).zip(absolute(path)) {
        let body = serde_json::to_vec(link.as_os_str()).expect("a path is plain data");
        let entry = register.join(format!("{:08x}", crc32fast::hash(&body)));
        if FORMAT.read(&entry).is_err() {
            minim_store::create_folder(&register)?;
            FORMAT.write(&entry, &[&body])?;
        }
    }
    Ok(())
}

/// The other known names of the file at `path`, in order.
pub(crate) fn other_names(path: &Path) -> Vec<PathBuf> {
    let Some(register) = register_of(path) else { return Vec::new() };
    let Ok(file) = File::open(path) else { return Vec::new() };
    let entries = minim_store::file_names(&register).unwrap_or_default();
    let links = entries.iter().filter_map(|entry| {
        serde_json::from_slice::<OsString>(&FORMAT.read(&register.join(entry)).ok()?).ok()
    });
    let mut names: Vec<PathBuf> = links.map(PathBuf::from).chain(path.canonicalize()).collect();
    names.retain(|name| {
        Some(name) != absolute(path).as_ref() && minim_os::is_same_file(&file, name)
    });
    names.sort();
    names.dedup();
    names
}

/// Symbolic links meet at their target. Hard links have no such place, so theirs is in the user's cache.
fn register_of(path: &Path) -> Option<PathBuf> {
    let target = path.canonicalize().ok().filter(|target| target.is_file())?;
    Some(match minim_os::hard_link_id(&target) {
        Some(id) => dirs::cache_dir()?.join("minim/links").join(id),
        None => {
            let named_after_it = target.with_file_name(CHECKPOINTS).join(target.file_name()?);
            minim_store::with_suffix(&named_after_it, ".links")
        }
    })
}

/// `path` with the links in its folder's name resolved, if that folder exists.
pub(crate) fn absolute(path: &Path) -> Option<PathBuf> {
    Some(path.with_file_name(".").canonicalize().ok()?.join(path.file_name()?))
}
