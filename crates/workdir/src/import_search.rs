//! Importing a stage that mfaktc or mfakto began.

use std::ops::Range;
use std::path::{Path, PathBuf};

use minim_factoring::{FactoringCheckpoints, Findings, Search};
use minim_gimps::mfaktc::Checkpoint;
use minim_gimps::peers::{ReadError, may_be_file};
use minim_gimps::{TextError, read_text};
use minim_job::{Event, Report};
use minim_mersenne::Exponent;

use crate::WorkDir;

/// The files that claim to be a peer's checkpoints of just this stage, or that cannot be read.
pub(crate) fn peer_files(folder: &WorkDir, exponent: Exponent, bits: &Range<u32>) -> Vec<PathBuf> {
    folder.with_linked().flat_map(|each| files_in(&each.path, exponent, bits)).collect()
}

fn files_in(folder: &Path, exponent: Exponent, bits: &Range<u32>) -> Vec<PathBuf> {
    let named = Checkpoint::stage_names(exponent, bits).map(|name| folder.join(name));
    let plain = folder.join(Checkpoint::plain_name(exponent));
    // mfakto keeps the one before too.
    let plain = [plain.clone(), plain.with_extension("ckp.bu")];
    let fits = |path: &PathBuf| match read_text(path, Checkpoint::MAX_BYTES) {
        Ok(Some(text)) => Checkpoint::is_of(&text, exponent, bits) && !Checkpoint::is_ours(&text),
        other => matches!(other, Err(TextError::Unreadable { .. })),
    };
    let is_there = |path: &PathBuf| may_be_file(path);
    named
        .into_iter()
        .filter(is_there)
        .chain(plain.into_iter().filter(is_there).filter(fits))
        .collect()
}

/// Adds to `findings` each sound checkpoint of theirs that is further along. One that cannot be read
/// is an error, since it may hold hours of work.
///
/// Once our own state is safe the file is renamed, since AutoPrimeNet would take it for a stall.
pub(crate) fn import(
    folder: &WorkDir,
    search: &Search,
    findings: &mut Findings,
    own: &FactoringCheckpoints,
    report: Report,
) -> Result<(), minim_store::Error> {
    for path in peer_files(folder, search.exponent(), &search.bits()) {
        let name = path.display();
        match read(&path, search) {
            Ok(theirs) if theirs.class_count() > findings.class_count() => {
                report(Event::Notice(format!("importing the checkpoint {name}")));
                findings.merge(theirs);
            }
            Ok(_) => {}
            Err(ReadError::Io(cause)) => return Err(minim_store::Error::io("read", &path)(cause)),
            Err(ReadError::Unusable(cause)) => {
                report(Event::Warning(format!(
                    "nothing in {name} is used, because {cause}; while that file is there, \
                     AutoPrimeNet may take this job for stalled"
                )));
                continue;
            }
        }
        let mut retired = path.clone();
        retired.as_mut_os_string().push(".imported");
        let retire = |()| minim_store::rename(&path, &retired);
        if let Err(error) = own.save(search, findings).and_then(retire) {
            report(Event::Warning(format!("{error}; {name} stays as it is")));
        }
    }
    Ok(())
}

/// The classes of `search` that a peer's furthest sound checkpoint has done.
pub(crate) fn classes_done(folder: &WorkDir, search: &Search) -> u64 {
    let paths = peer_files(folder, search.exponent(), &search.bits());
    let theirs = paths.iter().flat_map(|path| read(path, search));
    theirs.map(|findings| findings.class_count() as u64).max().unwrap_or(0)
}

fn read(path: &Path, search: &Search) -> Result<Findings, ReadError> {
    let text = read_text(path, Checkpoint::MAX_BYTES).map_err(|error| match error {
        TextError::Unreadable { cause, .. } => ReadError::Io(cause),
        error => ReadError::Unusable(error.to_string()),
    })?;
    findings_in(&text.unwrap_or_default(), search).map_err(ReadError::Unusable)
}

fn findings_in(text: &[u8], search: &Search) -> Result<Findings, String> {
    let theirs = Checkpoint::parse(text)?;
    if (theirs.exponent, &theirs.bits) != (search.exponent(), &search.bits()) {
        return Err("it belongs to another search".into());
    }
    let divisors = theirs.divisors.iter().copied();
    Findings::verified(search, |class| theirs.covers(class), divisors, theirs.elapsed)
}
