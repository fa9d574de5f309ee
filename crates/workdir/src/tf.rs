//! Trial factoring in a folder, from taking its lock to its result.

use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use minim_factoring::{
    Checkpoints, Factoring, Fault, Findings, KRange, Options, Outcome, Request, Search,
    SearchError, Searcher, StopAfterFactor,
};
use minim_gimps::{TfResult, Work, mfaktc};
use minim_gpu::Device;
use minim_job::{Event, Job, Report, Stop};
use minim_mersenne::Exponent;

use crate::autoprimenet::{Published, TfProgress};
use crate::claim::Claim;
use crate::task::{Left, Turn, saved_name};
use crate::{Error, Settings, WorkDir, import, start};

const SAVE_INTERVAL: Duration = Duration::from_secs(30);

/// How to factor. It keeps the searcher, which is opened when the first job needs it.
#[derive(Default)]
#[non_exhaustive]
pub struct TfTask {
    /// The only values of k to try. That makes a rehearsal, which leaves the folder alone.
    pub k_range: Option<KRange>,
    /// A fault to inject. That too makes a rehearsal.
    pub fault: Option<Fault>,
    /// Whether to set saved state aside, import none, and start over.
    pub fresh: bool,
    device: Option<OpenSearcher>,
}

/// An open searcher, and what is yet to be said of it.
struct OpenSearcher {
    searcher: Box<dyn Searcher>,
    gpu: Option<Device>,
    why_no_gpu: Option<String>,
    /// Whether it is the caller's, who alone knows where it runs.
    is_lent: bool,
}

/// One search, and what surrounds it.
struct Stage {
    exponent: Exponent,
    bits: Range<u32>,
    stop_after_factor: StopAfterFactor,
    /// Its checkpoints. A rehearsal has none.
    saved: Option<PathBuf>,
    /// Whether it has a work line, and so progress for AutoPrimeNet.
    is_assigned: bool,
    /// Whether its result waits for later stages, so that its end must be saved.
    is_part: bool,
}

impl TfTask {
    /// A task that uses `searcher`, in place of the one that the settings choose.
    pub fn with_searcher(searcher: Box<dyn Searcher>) -> Self {
        Self {
            device: Some(OpenSearcher { searcher, gpu: None, why_no_gpu: None, is_lent: true }),
            ..Self::default()
        }
    }

    pub(crate) fn is_rehearsal(&self) -> bool {
        self.k_range.is_some() || self.fault.is_some()
    }

    pub(crate) fn search(
        &self,
        exponent: Exponent,
        bits: Range<u32>,
    ) -> Result<Search, SearchError> {
        match &self.k_range {
            Some(KRange(k)) => Search::within(exponent, bits, k.clone()),
            None => Search::new(exponent, bits),
        }
    }

    fn open(&mut self, settings: &Settings) -> Result<&mut OpenSearcher, minim_factoring::Error> {
        let opened = match self.device.take() {
            Some(opened) => opened,
            None => {
                let opened = minim_factoring::open(&settings.searcher())?;
                OpenSearcher {
                    searcher: opened.searcher,
                    gpu: opened.gpu,
                    why_no_gpu: opened.why_no_gpu,
                    is_lent: false,
                }
            }
        };
        Ok(self.device.insert(opened))
    }
}

impl Settings {
    /// The searcher that these settings ask for.
    pub fn searcher(&self) -> Request {
        let mut request = Request::default();
        request.device = self.device.clone().unwrap_or_default();
        request.sieve = self.sieve.unwrap_or_default();
        request.tester = self.tester.unwrap_or_default();
        request.threads = self.threads;
        request
    }
}

impl WorkDir {
    /// Runs or resumes a search until it ends or `stop` is requested, and reports its one result.
    ///
    /// It goes by stages only in order to stop after the one with a factor, and then its result
    /// covers the stages that ran.
    pub fn run_tf(
        &self,
        exponent: Exponent,
        bits: Range<u32>,
        task: &mut TfTask,
        stop: &Stop,
        report: Report,
    ) -> Result<Outcome, Error> {
        task.search(exponent, bits.clone()).map_err(minim_factoring::Error::from)?;
        let work = Work::Tf { exponent, bitlo: bits.start, bithi: bits.end };
        let claim = (!task.is_rehearsal()).then(|| self.claim(work, None)).transpose()?;
        if let Some(claim) = &claim {
            match claim.replay(stop, report)?.map(|turn| (turn.outcome.work(), turn.outcome)) {
                Some((done, crate::Outcome::Tf(outcome))) if done == work && !task.fresh => {
                    return Ok(outcome);
                }
                _ => claim.check_results()?,
            }
            let shorter = first_stages(&bits).filter(|stage| *stage != bits);
            for path in shorter.flat_map(|stage| import::peer_files(&self.path, exponent, &stage)) {
                report(Event::Warning(format!(
                    "{} holds only a stage of this range: to be sure of resuming it, run a work file \
                     with the line Factor={exponent},{},{}",
                    path.display(),
                    bits.start,
                    bits.end
                )));
            }
        }

        let stop_after_factor = self.settings.stop_after_factor.unwrap_or(StopAfterFactor::Never);
        let staged = stop_after_factor == StopAfterFactor::Stage && self.uses_stages();
        let saved = claim.as_ref().map(|_| self.saved_stage(exponent, &bits));
        let mut search_from = |low| {
            let rest = low..bits.end;
            let part = if staged { mfaktc::first_stage(exponent, rest) } else { rest };
            let is_part = part != bits;
            let saved = saved
                .clone()
                .map(|all| if is_part { all.join(format!("from-{low}")) } else { all });
            let stage = Stage {
                exponent,
                bits: part,
                stop_after_factor,
                saved,
                is_assigned: false,
                is_part,
            };
            self.search(stage, task, stop, report)
        };
        let mut searched = search_from(bits.start)?;
        while searched.complete && searched.factors.is_empty() && searched.bithi < bits.end {
            let next = search_from(searched.bithi)?;
            searched = searched.followed_by(next);
        }
        let outcome = searched.clone().up_to(bits.end);
        if let Some(claim) = claim.filter(|_| !outcome.interrupted) {
            let turn = Turn { outcome: crate::Outcome::Tf(outcome.clone()), left: Left::Nothing };
            claim.finish(
                &turn,
                |author, time| result(searched).to_line(author, time),
                stop,
                report,
            )?;
        }
        Ok(outcome)
    }

    /// Runs or resumes the first stage of a work line, and reports its result.
    pub(crate) fn factor_stage(
        &self,
        exponent: Exponent,
        bits: Range<u32>,
        task: &mut TfTask,
        claim: &Claim,
        stop: &Stop,
        report: Report,
    ) -> Result<Turn, Error> {
        let stop_after_factor = self.settings.stop_after_factor.unwrap_or(StopAfterFactor::Stage);
        // Stages of other lengths must go too, or the next run would take one up again.
        for stage in first_stages(&bits).filter(|_| task.fresh) {
            start::start_over(
                Checkpoints::new(self.saved_stage(exponent, &stage)).generations(),
                report,
            )?;
        }
        let first = self.first_stage(exponent, bits.clone(), task.fresh);
        let saved = Some(self.saved_stage(exponent, &first));
        let stage = Stage {
            exponent,
            bits: first,
            stop_after_factor,
            saved,
            is_assigned: true,
            is_part: false,
        };
        let outcome = self.search(stage, task, stop, report)?;
        let goes_on = outcome.factors.is_empty() || stop_after_factor == StopAfterFactor::Never;
        let left = match outcome.bithi {
            _ if outcome.interrupted => Left::Unfinished,
            next if goes_on && next < bits.end => Left::StagesFrom(next),
            _ => Left::Nothing,
        };
        let turn = Turn { outcome: crate::Outcome::Tf(outcome.clone()), left };
        if left != Left::Unfinished {
            claim.finish(
                &turn,
                |author, time| result(outcome).to_line(author, time),
                stop,
                report,
            )?;
        }
        Ok(turn)
    }

    fn uses_stages(&self) -> bool {
        self.settings.stages.unwrap_or(true)
    }

    pub(crate) fn saved_stage(&self, exponent: Exponent, bits: &Range<u32>) -> PathBuf {
        self.saved().join(saved_name(Work::Tf { exponent, bitlo: bits.start, bithi: bits.end }))
    }

    /// A stage that has been begun is continued, even if the settings would now cut another.
    pub(crate) fn first_stage(
        &self,
        exponent: Exponent,
        bits: Range<u32>,
        fresh: bool,
    ) -> Range<u32> {
        let is_begun = |stage: &Range<u32>| {
            self.saved_stage(exponent, stage).exists()
                || !import::peer_files(&self.path, exponent, stage).is_empty()
        };
        let usual = if self.uses_stages() {
            mfaktc::first_stage(exponent, bits.clone())
        } else {
            bits.clone()
        };
        let others = first_stages(&bits).filter(|_| !fresh);
        [usual.clone()].into_iter().chain(others).find(is_begun).unwrap_or(usual)
    }

    fn search(
        &self,
        stage: Stage,
        task: &mut TfTask,
        stop: &Stop,
        report: Report,
    ) -> Result<Outcome, Error> {
        let Stage { exponent, bits, .. } = stage;
        let search = task.search(exponent, bits.clone()).map_err(minim_factoring::Error::from)?;
        let (mut options, fresh) = (Options::default(), task.fresh);
        (options.stop_after_factor, options.fault) = (stage.stop_after_factor, task.fault);
        let OpenSearcher { searcher, gpu, why_no_gpu, is_lent } = task.open(&self.settings)?;
        let mut notice = format!("factoring M{exponent} from 2^{} to 2^{}", bits.start, bits.end);
        if !*is_lent {
            let (place, kernel) = (start::place(gpu.as_ref()), searcher.kernel_name(&search));
            notice += &format!(" on {place}: {kernel}");
        }
        report(Event::Notice(notice));

        let checkpoints = stage.saved.map(Checkpoints::new);
        let findings = match &checkpoints {
            Some(own) => self.resume(&search, own, fresh, report)?,
            None => Findings::default(),
        };
        let mut job =
            Factoring::new(search.clone(), &mut **searcher, options, findings, checkpoints)?;
        if let Some(reason) = why_no_gpu.take() {
            start::explain_cpu(&reason, job.estimate()?, report);
        }

        let progress = stage.is_assigned.then(|| TfProgress::new(&self.path, exponent));
        let publish = |job: &Factoring| {
            progress.iter().try_for_each(|progress| progress.write(&search, job.findings()))
        };
        let mut job = Published { job, publish };
        job.publish(report);
        let interval = self.settings.checkpoint_delay.unwrap_or(SAVE_INTERVAL);
        let pace = start::pace(&self.settings, gpu.as_ref(), interval);
        let outcome = minim_job::run(&mut job, pace, stop, report)?;
        if !outcome.interrupted && stage.is_part {
            job.save(report)?;
        }
        if let Some(Err(error)) =
            progress.filter(|_| !outcome.interrupted).map(|file| file.remove())
        {
            report(Event::Warning(error.to_string()));
        }
        Ok(outcome)
    }

    /// The furthest that `search` has come, in our checkpoints or in mfaktc's.
    fn resume(
        &self,
        search: &Search,
        own: &Checkpoints,
        fresh: bool,
        report: Report,
    ) -> Result<Findings, Error> {
        if fresh {
            return start::start_over(own.generations(), report).map(|()| Findings::default());
        }
        let mut findings = own.load(search, report)?;
        import::import(&self.path, search, &mut findings, own, report);
        if findings.class_count() > 0 {
            report(Event::Notice(format!(
                "resuming with {} of {} classes done",
                findings.class_count(),
                search.classes().count()
            )));
        }
        Ok(findings)
    }
}

/// Every range with which a search of `bits` may begin.
fn first_stages(bits: &Range<u32>) -> impl Iterator<Item = Range<u32>> {
    (bits.start + 1..=bits.end).map(|end| bits.start..end)
}

fn result(outcome: Outcome) -> TfResult {
    let mut result = TfResult::new(outcome.exponent, outcome.bitlo..outcome.bithi, outcome.factors);
    (result.complete, result.kernel) = (outcome.complete, outcome.kernel);
    result
}
