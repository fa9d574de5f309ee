//! What a running job writes in its own lock file for `minim status`. The file goes when the job does.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use minim_gimps::Work;
use minim_job::{Event, Progress, Report, Timer};
use serde::{Deserialize, Serialize};

const WRITE_INTERVAL: Duration = Duration::from_secs(1);
/// A job that is alive, and has no progress to report for this long, writes its last again.
const QUIET_INTERVAL: Duration = Duration::from_secs(2);
/// An older status was left by a killed run on another host.
const LIFETIME: Duration = Duration::from_secs(60);
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(crate) struct LockStatus {
    version: u32,
    pub(crate) host: String,
    process: u32,
    /// Its goal is 0 until the job has made any.
    progress: Progress,
    /// The job. The first release did not write this field, or the next two.
    pub(crate) work: Option<Work>,
    /// The name of the work file that has its line, if any does.
    pub(crate) file: Option<String>,
    /// Whether `progress` is that of the whole job, and not of its first stage.
    #[serde(default)]
    pub(crate) is_whole: bool,
    /// Where it runs, in words. Earlier releases did not write this field.
    pub(crate) device: Option<String>,
}

impl LockStatus {
    /// The status in the file `lock`, if its job is still running.
    pub(crate) fn read(lock: &Path) -> Option<Self> {
        let age = fs::metadata(lock).ok()?.modified().ok()?.elapsed().unwrap_or_default();
        let status: Self = serde_json::from_slice(&fs::read(lock).ok()?).ok()?;
        let has_died =
            status.host == minim_os::host_name() && minim_os::has_process_ended(status.process);
        (status.version == VERSION && age < LIFETIME && !has_died).then_some(status)
    }

    pub(crate) fn progress(&self) -> Option<Progress> {
        (self.progress.goal > 0).then_some(self.progress)
    }

    /// A status that cannot be written costs only a line of `minim status`.
    fn write(&self, lock: &Path) -> Option<()> {
        let mut file = File::options().write(true).open(lock).ok()?;
        // Padding lets one write replace the last, so a reader never finds the file empty.
        let mut text = serde_json::to_vec(self).expect("a status is plain data");
        text.resize(text.len().max(file.metadata().ok()?.len() as usize), b' ');
        file.write_all(&text).ok()
    }
}

/// `report`, which also writes the progress of `work`, from the work file `file`, in its `lock`.
pub(crate) fn publishing(
    lock: PathBuf,
    work: Work,
    file: Option<String>,
    is_whole: bool,
    report: Report,
) -> impl FnMut(Event) {
    let (mut timer, mut device) = (Timer::expired(WRITE_INTERVAL), None);
    let (mut quiet, mut progress) = (Timer::start(QUIET_INTERVAL), Progress::default());
    move |event| {
        let is_due = match &event {
            Event::Started { device: started, .. } => {
                device = Some(started.clone());
                false
            }
            &Event::Progress(latest) => {
                progress = latest;
                quiet.restart();
                timer.tick()
            }
            Event::Heartbeat => quiet.tick(),
            _ => false,
        };
        if is_due {
            let (host, process) = (minim_os::host_name(), std::process::id());
            let (work, file, device) = (Some(work), file.clone(), device.clone());
            LockStatus { version: VERSION, host, process, progress, work, file, is_whole, device }
                .write(&lock);
        }
        report(event);
    }
}
