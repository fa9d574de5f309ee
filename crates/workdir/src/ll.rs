//! A Lucas-Lehmer test in a folder, from taking its lock to its result.

use std::time::{Duration, SystemTime};

use minim_gimps::{Author, LlResult};
use minim_job::{Event, Pace, Report, Stop};
use minim_mersenne::Exponent;
use minim_primality::{Checkpoints, LucasLehmer, Options, Outcome, Status};
use minim_squaring::{EngineKind, Length, Opened, Request};
use minim_store::Lock;

use crate::journal::Journal;
use crate::{Error, WorkDir, results};

/// A test to run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LlTask {
    /// The p of 2^p − 1.
    pub exponent: Exponent,
    /// How to run it. With a fault it is a rehearsal, which leaves the folder alone.
    pub options: Options,
    /// A forced engine.
    pub engine: Option<EngineKind>,
    /// A forced FFT length.
    pub length: Option<Length>,
    /// Whether to set saved state aside and start over.
    pub fresh: bool,
}

impl LlTask {
    /// The whole test of `exponent`, with every default.
    pub fn new(exponent: Exponent) -> Self {
        Self { exponent, options: Options::default(), engine: None, length: None, fresh: false }
    }
}

impl WorkDir {
    /// Runs or resumes `task` until it ends or `stop` is requested, and reports its result.
    pub fn run_ll(&self, task: &LlTask, stop: &Stop, report: Report) -> Result<Outcome, Error> {
        let exponent = task.exponent;
        task.options.validate(exponent)?;
        if task.options.fault.is_some() {
            return self.drive(task, self.open_engine(task)?, None, stop, report);
        }

        let saved = self.path.join("checkpoints");
        minim_store::create_folder(&saved)?;
        let own = saved.join(format!("ll-{exponent}"));
        let lock = own.with_extension("lock");
        let _owner = Lock::try_acquire(&lock)?.ok_or(Error::Taken { exponent, lock })?;
        let checkpoints = Checkpoints::new(own.clone());
        let journal = Journal {
            path: own.with_extension("journal"),
            results: self.results_path(),
            checkpoints: checkpoints.generations(),
        };
        match journal.replay(stop, report)? {
            Some(outcome) if !task.fresh && outcome.iteration == task.options.goal(exponent) => {
                return Ok(outcome);
            }
            _ => results::check_writable(&journal.results)?,
        }

        let opened = self.open_engine(task)?;
        if task.fresh
            && let Some(aside) = checkpoints.generations().set_aside()?
        {
            report(Event::Notice(format!(
                "starting over; the saved work is now in {}",
                aside.display()
            )));
        }
        let outcome = self.drive(task, opened, Some(checkpoints.clone()), stop, report)?;
        if outcome.status != Status::Partial {
            journal.finish(self.result_line(&outcome), &outcome, stop, report)?;
        }
        Ok(outcome)
    }

    fn open_engine(&self, task: &LlTask) -> Result<Opened, minim_primality::Error> {
        let mut request = Request::default();
        request.device = self.settings.device.clone().unwrap_or_default();
        (request.engine, request.length) = (task.engine, task.length);
        Ok(minim_squaring::open(task.exponent, &request)?)
    }

    fn drive(
        &self,
        task: &LlTask,
        opened: Opened,
        checkpoints: Option<Checkpoints>,
        stop: &Stop,
        report: Report,
    ) -> Result<Outcome, Error> {
        let (mut options, mut pace) = (task.options.clone(), Pace::default());
        options.check_interval =
            self.settings.check_every.map_or(options.check_interval, Into::into);
        pace.save_interval = self.settings.save_every.map_or(pace.save_interval, Into::into);
        if self.settings.polite.unwrap_or(opened.gpu.as_ref().is_some_and(|gpu| gpu.drives_display))
        {
            pace.slice = Pace::POLITE_SLICE;
        }

        let place = opened.gpu.as_ref().map_or("the CPU".into(), ToString::to_string);
        let (kind, length) = (opened.engine.kind(), opened.engine.length());
        report(Event::Notice(format!(
            "testing M{} on {place}: {kind} engine, FFT length {length}",
            task.exponent
        )));
        let mut test =
            LucasLehmer::new(task.exponent, opened.engine, options, checkpoints, report)?;
        let iterations = task.options.goal(task.exponent) - test.iteration();
        if let Some(warning) = opened.gpu.and_then(|gpu| gpu.weak_fp64_warning()) {
            report(Event::Warning(warning));
        }
        if let Some(reason) = opened.why_no_gpu {
            let expected = roughly(opened.iteration_time.mul_f64(iterations as f64));
            report(Event::Notice(format!(
                "using the CPU because {reason}; expect this to take {expected}"
            )));
        }
        Ok(minim_job::run(&mut test, pace, stop, report)?)
    }

    fn result_line(&self, outcome: &Outcome) -> String {
        let res64 = (outcome.status != Status::Prime).then_some(outcome.res64);
        let mut result = LlResult::new(outcome.exponent, res64, outcome.shift, outcome.fft_length);
        let counts = outcome.error_counts;
        (result.roundoff_errors, result.jacobi_errors) = (counts.roundoff, counts.jacobi);
        (result.zeroed_errors, result.invalid_errors) = (counts.zeroed, counts.invalid);
        let mut author = Author::default();
        (author.user, author.computer) =
            (self.settings.user.clone(), self.settings.computer.clone());
        result.to_line(&author, SystemTime::now())
    }
}

/// `duration` in its largest unit that leaves two or more.
fn roughly(duration: Duration) -> String {
    let units = [
        ("years", 31_557_600.0),
        ("days", 86_400.0),
        ("hours", 3600.0),
        ("minutes", 60.0),
        ("seconds", 1.0),
    ];
    let mut counts =
        units.into_iter().map(|(unit, seconds)| (unit, duration.as_secs_f64() / seconds));
    counts
        .find(|&(_, count)| count >= 2.0)
        .map_or("a moment".into(), |(unit, count)| format!("about {count:.0} {unit}"))
}
