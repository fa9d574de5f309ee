//! Progress for AutoPrimeNet, which learns it from the files of the programs that it knows, and sends
//! none if the file that it watches has stood still.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use minim_factoring::{Findings, Search};
use minim_gimps::mfaktc::Checkpoint;
use minim_gimps::peers::autoprimenet::Mode;
use minim_gimps::peers::cudalucas;
use minim_gimps::read_text;
use minim_job::{Event, Job, Report};
use minim_mersenne::Exponent;
use minim_store::Error;

use crate::WorkDir;
use crate::autoprimenet::worker_number;

/// A job whose progress is published after each of its saves.
pub(crate) struct Published<J, F> {
    pub(crate) job: J,
    pub(crate) publish: F,
}

impl<J: Job, F: FnMut(&J) -> Result<(), Error>> Published<J, F> {
    pub(crate) fn publish(&mut self, report: Report) {
        if let Err(error) = (self.publish)(&self.job) {
            let warning = format!("{error}; AutoPrimeNet will not see this progress");
            report(Event::Warning(warning).once("progress for AutoPrimeNet"));
        }
    }
}

impl<J: Job, F: FnMut(&J) -> Result<(), Error>> Job for Published<J, F> {
    type Outcome = J::Outcome;
    type Error = J::Error;

    fn advance(&mut self, slice: Duration, report: Report) -> Result<Option<J::Outcome>, J::Error> {
        self.job.advance(slice, report)
    }

    fn save(&mut self, report: Report) -> Result<(), J::Error> {
        self.job.save(report).inspect(|()| self.publish(report))
    }

    fn stop(&mut self, report: Report) -> Result<J::Outcome, J::Error> {
        self.job.stop(report).inspect(|_| self.publish(report))
    }
}

/// `M<p>.ckp`, which AutoPrimeNet reads for mfaktc and for mfakto. One that they wrote is never touched.
pub(crate) struct TfProgress {
    path: PathBuf,
    is_for_mfakto: bool,
}

impl TfProgress {
    pub(crate) fn new(folder: &WorkDir, exponent: Exponent) -> Self {
        let is_for_mfakto = folder.settings.autoprimenet == Some(Mode::Mfakto);
        Self { path: folder.path.join(Checkpoint::plain_name(exponent)), is_for_mfakto }
    }

    pub(crate) fn write(&self, search: &Search, findings: &Findings) -> Result<(), Error> {
        // AutoPrimeNet counts the classes up to the one named.
        let last = search.classes().take(findings.class_count()).last();
        let Some(last) = last else { return Ok(()) };
        if !self.may_replace() {
            return Ok(());
        }
        let mut progress = Checkpoint::new(search.exponent(), search.bits(), last);
        progress.divisors = findings.factors().map(|factor| factor.get()).collect();
        progress.elapsed = findings.elapsed();
        let line = if self.is_for_mfakto { progress.to_mfakto_line() } else { progress.to_line() };
        minim_store::replace(&self.path, &[line.as_bytes()])
    }

    pub(crate) fn remove(&self) -> Result<(), Error> {
        if self.may_replace() { minim_store::remove(&self.path) } else { Ok(()) }
    }

    fn may_replace(&self) -> bool {
        read_text(&self.path, Checkpoint::MAX_BYTES)
            .is_ok_and(|text| text.is_none_or(|text| Checkpoint::is_ours(&text)))
    }
}

/// The progress of a test, where AutoPrimeNet's mode looks for it.
pub(crate) struct TestProgress {
    exponent: Exponent,
    place: Place,
}

enum Place {
    /// The header of a checkpoint, in a folder that PRPLL never opens. That program's log is watched.
    Prpll { header: PrpllHeader, folder: PathBuf, log: PathBuf },
    /// The last line of gpuowl's log, which outranks its checkpoints.
    Gpuowl { log: PathBuf },
    /// The file of CUDALucas's newest checkpoint, and no other.
    Cudalucas { path: PathBuf, fft_length: u32 },
}

/// What sets apart PRPLL's checkpoints of one kind of test.
#[derive(Clone, Copy)]
pub(crate) struct PrpllHeader {
    kind: &'static str,
    /// AutoPrimeNet requires these, and takes only the iteration and the time.
    other_fields: &'static str,
}

impl PrpllHeader {
    pub(crate) const LL: Self = Self { kind: "LL", other_fields: "" };
    pub(crate) const PRP: Self =
        Self { kind: "PRP", other_fields: " block=1000 res64=0000000000000000 err=0" };
}

impl TestProgress {
    /// There is none unless the `work_file` is named as PRPLL's are, or AutoPrimeNet is known to look.
    pub(crate) fn new(
        folder: &WorkDir,
        work_file: &str,
        exponent: Exponent,
        header: PrpllHeader,
        fft_length: u32,
    ) -> Option<Self> {
        let here = |name: &str| folder.path.join(name);
        let (path, log) = (cudalucas::newest(&folder.path, exponent), here("gpuowl.log"));
        let place = match (worker_number(work_file), folder.settings.autoprimenet) {
            (Some(worker), _) => {
                let log = here(&format!("gpuowl-{worker}.log"));
                Place::Prpll { header, folder: here(&format!("progress-{exponent}")), log }
            }
            (_, Some(Mode::Cudalucas)) => Place::Cudalucas { path, fft_length },
            (_, Some(Mode::Unknown)) if path.exists() => Place::Cudalucas { path, fft_length },
            (_, mode) if mode == Some(Mode::Gpuowl) || log.is_file() => Place::Gpuowl { log },
            _ => return None,
        };
        Some(Self { exponent, place })
    }

    /// `elapsed` is the time that all the iterations up to `iteration` would take.
    pub(crate) fn write(&self, iteration: u64, elapsed: Duration) -> Result<(), Error> {
        // AutoPrimeNet divides by the iteration.
        if iteration == 0 {
            return Ok(());
        }
        let (p, seconds) = (self.exponent, elapsed.as_secs_f64());
        match &self.place {
            Place::Prpll { header: PrpllHeader { kind, other_fields }, folder, log } => {
                let name = format!("{p}-{iteration:09}.{}", kind.to_lowercase());
                let header = format!(
                    "OWL {kind} 13 N=1*2^{p}-1 k={iteration}{other_fields} time={seconds:.3}\n"
                );
                write_only_file(folder, &name, &header)?;
                let line = format!("minim: M{p} is at iteration {iteration}");
                if log.is_file() { minim_store::append_line(log, &line) } else { Ok(()) }
            }
            Place::Gpuowl { log } => {
                let time = (1e6 * seconds / iteration as f64).ceil();
                minim_store::append_line(log, &format!("minim: M{p} OK {iteration}, {time} us/it"))
            }
            Place::Cudalucas { path, fft_length } => {
                if path.exists()
                    && !cudalucas::is_progress_file(path)
                    && let Some(free) = cudalucas::imported_names(path).find(|it| !it.exists())
                {
                    minim_store::rename(path, &free)?;
                }
                let bytes = cudalucas::progress_file(p, *fft_length, iteration, elapsed);
                minim_store::replace(path, &[&bytes])
            }
        }
    }

    pub(crate) fn remove(&self) -> Result<(), Error> {
        match &self.place {
            Place::Prpll { folder, .. } => minim_store::remove_folder(folder),
            Place::Cudalucas { path, .. } if cudalucas::is_progress_file(path) => {
                minim_store::remove(path)
            }
            _ => Ok(()),
        }
    }
}

/// Writes the file `name` in `folder`, and removes all others there.
fn write_only_file(folder: &Path, name: &str, text: &str) -> Result<(), Error> {
    let path = folder.join(name);
    minim_store::create_folder(folder)?;
    minim_store::replace(&path, &[text.as_bytes()])?;
    let entries = fs::read_dir(folder).map_err(Error::io("list", folder))?;
    let mut older = entries.flatten().map(|entry| entry.path()).filter(|old| *old != path);
    older.try_for_each(|old| minim_store::remove(&old))
}
