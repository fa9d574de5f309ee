//! `mfaktc.ini`, and `mfakto.ini`, which has the same keys and names its files too.

use std::path::Path;
use std::time::Duration;

use crate::peers::ini;
use crate::peers::settings::{PeerSettings, SettingsFile};
use crate::text::TextError;

const RESULTS: &str = "results.json.txt";

/// The `mfaktc.ini` of `folder`.
pub fn settings(folder: &Path) -> Result<PeerSettings, TextError> {
    let mut file = ini::read(&folder.join("mfaktc.ini"))?;
    common(&mut file).map(|taken| file.finish(taken))
}

/// The `mfakto.ini` of `folder`. Its `ResultsFile` is for lines of text, which nobody sends any more.
pub fn mfakto_settings(folder: &Path) -> Result<PeerSettings, TextError> {
    let mut file = ini::read(&folder.join("mfakto.ini"))?;
    let mut taken = common(&mut file)?;
    taken.work_file = file.name(&["WorkFile"])?;
    taken.results_file = file.name(&["JSONResultsFile"])?.or(taken.results_file);
    Ok(file.finish(taken))
}

/// A value out of range counts as unset, as it does for mfaktc.
fn common(file: &mut SettingsFile) -> Result<PeerSettings, TextError> {
    Ok(PeerSettings {
        results_file: (!file.is_empty()).then(|| RESULTS.into()),
        stages: file.switch("Stages"),
        stop_after_factor: file.number(&["StopAfterFactor"], 0..=2),
        sieve_on_gpu: file.switch("SieveOnGPU"),
        checkpoint_delay: (file.number(&["CheckpointDelay"], 0..=3600))
            .map(|seconds| Duration::from_secs(seconds.into())),
        add_file: file.number(&["WorkFileAddDelay"], 0..=3600).map(|seconds| seconds > 0),
        ..ini::credit(file)?
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_value_counts_and_a_wrong_one_is_named() {
        let folder = tempfile::tempdir().unwrap();
        let text = "# V5UserID=nobody\r\nV5UserID=alice#1 # mine\r\nStages=0\r\nStages=1\r\n\
                    StopAfterFactor=7\r\n sieveongpu = 0 # mine\r\nGridSize=3\r\nComputerID=";
        std::fs::write(folder.path().join("mfaktc.ini"), text).unwrap();
        let mut ini = settings(folder.path()).unwrap();
        let complaint = ini.complaints.pop().unwrap();
        assert!(complaint.contains("line 5: StopAfterFactor must be from 0 to 2"), "{complaint}");
        assert_eq!((ini.user.as_deref(), ini.computer), (Some("alice#1"), None));
        assert_eq!((ini.stages, ini.sieve_on_gpu), (Some(false), Some(false)));
        assert_eq!((ini.stop_after_factor, ini.unused), (None, vec!["GridSize".to_owned()]));
    }
}
