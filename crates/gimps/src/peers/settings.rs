//! What a peer's settings say of things that minim has too.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::text::{self, TextError, read_text};

const MAX_BYTES: u64 = 256 << 10;

/// One file of settings. A missing one sets nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PeerSettings {
    /// The file, if it has any settings.
    pub path: Option<PathBuf>,
    /// The PrimeNet account.
    pub user: Option<String>,
    /// The machine's name within it.
    pub computer: Option<String>,
    pub device: Option<DeviceNumber>,
    pub polite: Option<bool>,
    pub work_file: Option<String>,
    /// Where AutoPrimeNet looks for this program's results, if their work file does not decide that.
    pub results_file: Option<String>,
    pub proof_power: Option<u32>,
    /// gpuowl's `-tmpDir`, under which it keeps proof residues.
    pub residue_dir: Option<String>,
    /// mfaktc's `Stages`.
    pub stages: Option<bool>,
    /// Its `StopAfterFactor`: 0 for never, 1 for the stage, 2 for the class.
    pub stop_after_factor: Option<u32>,
    /// Its `SieveOnGPU`.
    pub sieve_on_gpu: Option<bool>,
    /// Its `CheckpointDelay`.
    pub checkpoint_delay: Option<Duration>,
    /// Whether its `WorkFileAddDelay` is other than 0.
    pub add_file: Option<bool>,
    /// The keys or flags that mean nothing to minim, each once.
    pub unused: Vec<String>,
    /// A complaint for each value that is unusable, and so counts as unset.
    pub complaints: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceNumber {
    Cuda(usize),
    /// PRPLL counts the devices of all OpenCL platforms, unless it was built for CUDA.
    Prpll(usize),
}

/// One key or flag, with its value.
pub(crate) struct Setting {
    pub(crate) line: usize,
    pub(crate) key: String,
    pub(crate) value: String,
}

/// The settings of one file, from which those that minim has too are taken one by one.
pub(crate) struct SettingsFile {
    path: PathBuf,
    /// Those not yet taken. Of several with one key, the first counts.
    left: Vec<Setting>,
    is_empty: bool,
    complaints: Vec<String>,
}

impl SettingsFile {
    /// `parse` gives the settings in the numbered lines, with those that count first.
    pub(crate) fn read(
        path: &Path,
        parse: fn(&mut dyn Iterator<Item = (usize, String)>) -> Vec<Setting>,
    ) -> Result<Self, TextError> {
        let text = read_text(path, MAX_BYTES)?.unwrap_or_default();
        let lines = text::lines(&text).map(|line| String::from_utf8_lossy(line).into_owned());
        let left = parse(&mut (1..).zip(lines));
        Ok(Self { path: path.to_owned(), is_empty: left.is_empty(), left, complaints: Vec::new() })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.is_empty
    }

    /// Every setting that has a value under one of the `spellings`, in any letter case.
    pub(crate) fn take_all(&mut self, spellings: &[&str]) -> Vec<Setting> {
        let is_meant =
            |it: &mut Setting| spellings.iter().any(|key| key.eq_ignore_ascii_case(&it.key));
        self.left.extract_if(.., is_meant).filter(|setting| !setting.value.is_empty()).collect()
    }

    /// The name of a person, a machine or a file. A garbled one would send the result astray, so it is
    /// an error.
    pub(crate) fn name(&mut self, spellings: &[&str]) -> Result<Option<String>, TextError> {
        match self.take_all(spellings).into_iter().next() {
            Some(Setting { line, key, value }) if value.contains(char::REPLACEMENT_CHARACTER) => {
                Err(TextError::NotUtf8 { path: self.path.clone(), line, key })
            }
            setting => Ok(setting.map(|setting| setting.value)),
        }
    }

    /// The number with which a value begins, which is all that the peers read of it.
    pub(crate) fn number(
        &mut self,
        spellings: &[&str],
        allowed: RangeInclusive<u32>,
    ) -> Option<u32> {
        let Setting { line, key, value } = self.take_all(spellings).into_iter().next()?;
        let digits = value.trim_start_matches('+').split(|c: char| !c.is_ascii_digit()).next();
        let number = digits?.parse().ok().filter(|number| allowed.contains(number));
        if number.is_none() {
            let (path, (least, most)) = (self.path.display(), allowed.into_inner());
            self.complaints.push(format!(
                "{path}, line {line}: {key} must be from {least} to {most}, so {value:?} is ignored"
            ));
        }
        number
    }

    pub(crate) fn switch(&mut self, key: &str) -> Option<bool> {
        self.number(&[key], 0..=1).map(|value| value == 1)
    }

    pub(crate) fn device(&mut self, spellings: &[&str]) -> Option<usize> {
        self.number(spellings, 0..=999).map(|number| number as usize)
    }

    /// The settings that were `taken`, with what is to be said of the others.
    pub(crate) fn finish(mut self, taken: PeerSettings) -> PeerSettings {
        self.left.sort_by_key(|setting| setting.line);
        let mut seen = std::collections::HashSet::new();
        let keys = self.left.into_iter().map(|setting| setting.key);
        let unused = keys.filter(|key| seen.insert(key.clone())).collect();
        let path = (!self.is_empty).then_some(self.path);
        PeerSettings { path, unused, complaints: self.complaints, ..taken }
    }
}
