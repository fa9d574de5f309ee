//! A backlog that this process works through by itself, one job at a time and in order.

use std::collections::{HashSet, VecDeque};
use std::thread;
use std::time::Duration;

use minim_gimps::Work;
use minim_job::{Blame, Blamed, Event, Report, Stop};

use crate::kinds::prp;
use crate::{Attempt, Backlog, Control, Error, Filter, Job, Outcome, Runner, Source, Summary};

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// What `ll-test`, `minim prp` and `minim tf` make of a work file.
pub struct Queue {
    backlog: Backlog,
    runner: Runner,
    control: Control,
    fresh: bool,
    /// Whether urgent jobs can arrive, for which a test then saves and makes way.
    makes_way: bool,
    waiting: VecDeque<Job>,
    /// Jobs that have been run and stay in the file, as after `--iterations` or a rehearsal.
    tried: HashSet<Work>,
}

impl Queue {
    /// The lines of `command` in `sources`, which `runner` will run. Wrong ones are named now.
    pub fn open(
        sources: &[Source],
        command: &'static str,
        runner: Runner,
        report: Report,
    ) -> Result<Self, Error> {
        let filter = Filter { command: Some(command), options: runner.options.clone() };
        let mut backlog = Backlog::open(sources, &filter, false, report)?;
        backlog.clear_leftovers();
        let folders = sources.iter().map(|source| &source.folder);
        Ok(Self {
            control: Control::open(folders, &runner.stop, report),
            fresh: filter.options.fresh,
            makes_way: command == prp::COMMAND && !filter.options.is_rehearsal(),
            waiting: backlog.listed().into(),
            tried: HashSet::new(),
            backlog,
            runner,
        })
    }

    /// Runs the next job, through all its stages. Returns `None` if there is none, or after a stop.
    ///
    /// A job whose own files fail is set aside. Any other error would meet every job, and ends the run.
    pub fn run_next(&mut self, report: Report) -> Result<Option<Outcome>, Error> {
        while let Some(job) = self.next_job(report)? {
            let in_hand = self.control.take(&self.backlog.source(&job).folder, job.work.exponent());
            let attempt = self.run(&job, &in_hand.stop, report);
            if in_hand.is_dropped() && !matches!(attempt, Ok(Attempt::Finished(_))) {
                self.backlog.interruptions.note_dropped(&job, report);
            }
            let is_interrupted = in_hand.stop.is_requested() && !self.runner.stop.is_requested();
            if is_interrupted {
                self.relist();
            }
            match attempt {
                Ok(Attempt::Finished(outcome)) => {
                    self.backlog.note_finished(&job);
                    self.tried.extend(self.runner.options.is_rehearsal().then_some(job.work));
                    return Ok(Some(outcome));
                }
                Ok(Attempt::Stopped(_)) if is_interrupted && !in_hand.is_dropped() => {}
                Ok(Attempt::Stopped(outcome)) => {
                    self.tried.insert(job.work);
                    return Ok(Some(outcome));
                }
                Ok(attempt) => self.backlog.defer(&job, attempt == Attempt::Held, report),
                // The stop may have cut short a wait for a lock. The next attempt completes what is left.
                Err(error) if is_interrupted && error.blame() == Blame::System => {
                    report(Event::Warning(error.to_string()))
                }
                Err(error)
                    if error.blame() == Blame::System && !self.runner.stop.is_requested() =>
                {
                    self.backlog.note_failed(&job, &error.to_string(), Blame::System, report);
                    self.waiting.clear();
                }
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }

    /// The counts as the files stand now, with an error if any job was set aside.
    pub fn close(self, report: Report) -> (Summary, Option<Error>) {
        self.control.explain(report);
        self.backlog.close(&self.runner.stop, report)
    }

    /// Runs `job` until it ends or `stop` is raised, as it is here for an urgent job that would end sooner.
    fn run(&mut self, job: &Job, stop: &Stop, report: Report) -> Result<Attempt, Error> {
        let Self { backlog, runner, waiting, tried, .. } = self;
        let is_begun = backlog.was_deferred(job) || backlog.interruptions.was_paused(job);
        runner.options.fresh = self.fresh && !is_begun;
        let (source, makes_way) = (backlog.source(job).clone(), self.makes_way && !job.is_urgent());
        let meanwhile: Report = &mut |event| {
            if let Event::Progress(progress) = &event {
                // Lines that were finished before a long job must not stay for as long as that runs.
                backlog.try_settling(false, report);
                if makes_way && !stop.is_requested() && !self.control.is_finishing() {
                    if backlog.refresh(false, report) {
                        *waiting = untried(backlog, tried);
                        waiting.retain(|other| other.key() != job.key());
                    }
                    let remaining = 1.0 - progress.done as f64 / progress.goal.max(1) as f64;
                    if let Some(urgent) = waiting.front().filter(|first| first.is_urgent())
                        && urgent.effort() < (Job { remaining, ..*job }).effort()
                        && backlog.is_overdue(urgent)
                    {
                        backlog.interruptions.note_paused(job, urgent, report);
                        stop.request();
                    }
                }
            }
            report(event);
        };
        runner.run_line_until(stop, &source, job.work, meanwhile)
    }

    fn relist(&mut self) {
        self.waiting = untried(&mut self.backlog, &self.tried);
    }

    fn next_job(&mut self, report: Report) -> Result<Option<Job>, Error> {
        while self.control.may_begin() {
            let is_retrying = self.waiting.is_empty() && self.backlog.retry_deferred();
            // A run would spend its time on listing a long file before each job.
            let is_urgent = self.waiting.is_empty() || !self.backlog.has_long_file();
            if self.backlog.refresh(is_urgent, report) || is_retrying {
                self.relist();
            }
            if let Some(job) = self.waiting.pop_front() {
                return Ok(Some(job));
            }
            if self.backlog.awaits_second_try() {
                thread::sleep(POLL_INTERVAL);
            } else if self.runner.options.is_rehearsal()
                || !self.backlog.await_locks(&self.runner.stop, report)?
            {
                break;
            }
        }
        Ok(None)
    }
}

/// The jobs of `backlog` that may be begun, less those that have been `tried`.
fn untried(backlog: &mut Backlog, tried: &HashSet<Work>) -> VecDeque<Job> {
    let mut listed = backlog.listed();
    listed.retain(|job| !tried.contains(&job.work));
    backlog.waiting(listed).into()
}
