//! A backlog that this process works through by itself, one job at a time and in order.

use std::collections::{HashSet, VecDeque};
use std::thread;
use std::time::Duration;

use minim_gimps::Work;
use minim_job::{Blame, Blamed, Event, Report};

use crate::{Attempt, Backlog, Error, Filter, Job, Outcome, Runner, Source, Summary};

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// What `ll-test`, `minim prp` and `minim tf` make of a work file.
pub struct Queue {
    backlog: Backlog,
    runner: Runner,
    fresh: bool,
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
        let waiting = backlog.listed().into();
        Ok(Self { backlog, runner, fresh: filter.options.fresh, waiting, tried: HashSet::new() })
    }

    /// Runs the next job, through all its stages. Returns `None` if there is none, or after a stop.
    ///
    /// A job whose own files fail is set aside. Any other error would meet every job, and ends the run.
    pub fn run_next(&mut self, report: Report) -> Result<Option<Outcome>, Error> {
        while let Some(job) = self.next_job(report)? {
            self.runner.options.fresh = self.fresh && !self.backlog.was_deferred(&job);
            let source = self.backlog.source(&job).clone();
            // Lines that were finished before a long job must not stay for as long as that runs.
            let settling: Report = &mut |event| {
                if matches!(event, Event::Progress(_)) {
                    self.backlog.try_settling(false, report);
                }
                report(event);
            };
            match self.runner.run_line(&source, job.work, settling) {
                Ok(Attempt::Finished(outcome)) => {
                    self.backlog.note_finished(&job);
                    self.tried.extend(self.runner.options.is_rehearsal().then_some(job.work));
                    return Ok(Some(outcome));
                }
                Ok(Attempt::Stopped(outcome)) => {
                    self.tried.insert(job.work);
                    return Ok(Some(outcome));
                }
                Ok(attempt) => self.backlog.defer(&job, attempt == Attempt::Held, report),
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
        self.backlog.close(&self.runner.stop, report)
    }

    fn next_job(&mut self, report: Report) -> Result<Option<Job>, Error> {
        while !self.runner.stop.is_requested() {
            let is_retrying = self.waiting.is_empty() && self.backlog.retry_deferred();
            // A run would spend its time on listing a long file before each job.
            let is_urgent = self.waiting.is_empty() || !self.backlog.has_long_file();
            if self.backlog.refresh(is_urgent, report) || is_retrying {
                let mut listed = self.backlog.listed();
                listed.retain(|job| !self.tried.contains(&job.work));
                self.waiting = self.backlog.waiting(listed).into();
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
