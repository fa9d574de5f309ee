//! A Lucas-Lehmer test in a folder, from taking its lock to its result.

use std::time::Instant;

use minim_gimps::{LlResult, Work};
use minim_job::{Event, Pace, Report, Stop};
use minim_mersenne::Exponent;
use minim_primality::{Checkpoints, LucasLehmer, Options, Outcome, Status};
use minim_squaring::{EngineKind, Length, Opened, Request};

use crate::autoprimenet::{self, LlProgress, Published};
use crate::claim::Claim;
use crate::task::{Left, Turn, saved_name};
use crate::{Error, WorkDir, start};

/// How to run Lucas-Lehmer tests.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LlTask {
    /// The test's own options. With a fault it is a rehearsal, which leaves the folder alone.
    pub options: Options,
    /// A forced engine.
    pub engine: Option<EngineKind>,
    /// A forced FFT length.
    pub length: Option<Length>,
    /// Whether to set saved state aside and start over.
    pub fresh: bool,
}

/// Where a test that is no rehearsal leaves its state.
struct Files {
    checkpoints: Checkpoints,
    progress: Option<LlProgress>,
}

impl LlTask {
    pub(crate) fn is_rehearsal(&self) -> bool {
        self.options.fault.is_some()
    }
}

impl Turn {
    pub(crate) fn of_test(outcome: Outcome) -> Self {
        let left = if outcome.status == Status::Partial { Left::Unfinished } else { Left::Nothing };
        Self { outcome: crate::Outcome::Ll(outcome), left }
    }
}

impl WorkDir {
    /// Runs or resumes a test until it ends or `stop` is requested, and reports its result.
    pub fn run_ll(
        &self,
        exponent: Exponent,
        task: &LlTask,
        stop: &Stop,
        report: Report,
    ) -> Result<Outcome, Error> {
        task.options.validate(exponent)?;
        if task.is_rehearsal() {
            return self.drive(exponent, task, None, stop, report);
        }
        let claim = self.claim(Work::Ll { exponent }, None)?;
        match claim.replay(stop, report)?.map(|turn| turn.outcome) {
            Some(crate::Outcome::Ll(outcome))
                if !task.fresh && outcome.iteration == task.options.goal(exponent) =>
            {
                return Ok(outcome);
            }
            _ => claim.check_results()?,
        }
        self.test(exponent, task, &claim, stop, report)
    }

    /// Runs or resumes a test that has been claimed, and reports its result.
    pub(crate) fn test(
        &self,
        exponent: Exponent,
        task: &LlTask,
        claim: &Claim,
        stop: &Stop,
        report: Report,
    ) -> Result<Outcome, Error> {
        task.options.validate(exponent)?;
        let worker = claim.work_file().and_then(autoprimenet::worker_number);
        let files = Files {
            checkpoints: Checkpoints::new(self.saved().join(saved_name(Work::Ll { exponent }))),
            progress: worker.map(|worker| LlProgress::new(&self.path, worker, exponent)),
        };
        let outcome = self.drive(exponent, task, Some(&files), stop, report)?;
        let turn = Turn::of_test(outcome.clone());
        if turn.left == Left::Nothing {
            if let Some(Err(error)) = files.progress.map(|progress| progress.remove()) {
                report(Event::Warning(error.to_string()));
            }
            claim.finish(
                &turn,
                |author, time| result(&outcome).to_line(author, time),
                stop,
                report,
            )?;
        }
        Ok(outcome)
    }

    fn open_engine(
        &self,
        exponent: Exponent,
        task: &LlTask,
    ) -> Result<Opened, minim_primality::Error> {
        let mut request = Request::default();
        request.device = self.settings.device.clone().unwrap_or_default();
        (request.engine, request.length) = (task.engine, task.length);
        Ok(minim_squaring::open(exponent, &request)?)
    }

    fn drive(
        &self,
        exponent: Exponent,
        task: &LlTask,
        files: Option<&Files>,
        stop: &Stop,
        report: Report,
    ) -> Result<Outcome, Error> {
        let opened = self.open_engine(exponent, task)?;
        let checkpoints = files.map(|files| files.checkpoints.clone());
        if let Some(checkpoints) = checkpoints.as_ref().filter(|_| task.fresh) {
            start::start_over(checkpoints.generations(), report)?;
        }
        let mut options = task.options.clone();
        options.check_interval =
            self.settings.check_every.map_or(options.check_interval, Into::into);
        let pace = start::pace(&self.settings, opened.gpu.as_ref(), Pace::default().save_interval);

        let place = start::place(opened.gpu.as_ref());
        let (kind, length) = (opened.engine.kind(), opened.engine.length());
        report(Event::Notice(format!(
            "testing M{exponent} on {place}: {kind} engine, FFT length {length}"
        )));
        let job = LucasLehmer::new(exponent, opened.engine, options, checkpoints, report)?;
        let (first, began) = (job.iteration(), Instant::now());
        if let Some(warning) = opened.gpu.and_then(|gpu| gpu.weak_fp64_warning()) {
            report(Event::Warning(warning));
        }
        if let Some(reason) = opened.why_no_gpu {
            let iterations = task.options.goal(exponent) - first;
            start::explain_cpu(&reason, opened.iteration_time.mul_f64(iterations as f64), report);
        }

        let publish = |test: &LucasLehmer| match files.and_then(|files| files.progress.as_ref()) {
            Some(progress) if test.iteration() > first => {
                let scale = test.iteration() as f64 / (test.iteration() - first) as f64;
                progress.write(test.iteration(), began.elapsed().mul_f64(scale))
            }
            _ => Ok(()),
        };
        Ok(minim_job::run(&mut Published { job, publish }, pace, stop, report)?)
    }
}

fn result(outcome: &Outcome) -> LlResult {
    let res64 = (outcome.status != Status::Prime).then_some(outcome.res64);
    let mut result = LlResult::new(outcome.exponent, res64, outcome.shift, outcome.fft_length);
    let counts = outcome.error_counts;
    (result.roundoff_errors, result.jacobi_errors) = (counts.roundoff, counts.jacobi);
    (result.zeroed_errors, result.invalid_errors) = (counts.zeroed, counts.invalid);
    result
}
