//! Tuning a card, as a long test does unasked on a length that is new to it.

use std::ops::ControlFlow;

use minim_job::{Event, Report, Stop};
use minim_mersenne::Exponent;
use minim_squaring::{Effort, Trial, Tuner, Tuning};

use crate::{Error, JobOptions, Settings};

/// In iterations times bits: the whole test of a 20M exponent, which takes an H100 six minutes.
/// A shorter job would not win the time back.
const MIN_WORK_TO_TUNE: f64 = 4e14;

impl Settings {
    /// Tunes the chosen card for `exponent` with `effort`, if its engine has plans to choose from.
    pub fn tune(
        &self,
        exponent: Exponent,
        options: &JobOptions,
        effort: Effort,
        stop: &Stop,
        report: Report,
    ) -> Result<Option<Tuning>, Error> {
        let tuner = Tuner::new(exponent, &self.engine_request(options))?;
        tuner.map(|tuner| self.search(&tuner, effort, stop, report)).transpose()
    }

    /// Tunes briefly, if the card has not been and `iterations` repay it. Any failure is left for
    /// the test to meet, or is only a warning.
    pub fn tune_if_new(
        &self,
        exponent: Exponent,
        iterations: u64,
        options: &JobOptions,
        stop: &Stop,
        report: Report,
    ) {
        if iterations as f64 * (exponent.get() as f64) < MIN_WORK_TO_TUNE || options.is_rehearsal()
        {
            return;
        }
        let tuner = Tuner::new(exponent, &self.engine_request(options)).ok().flatten();
        let Some(tuner) = tuner.filter(|tuner| !tuner.is_done()) else { return };
        if let Err(error) = self.search(&tuner, Effort::QUICK, stop, report) {
            let topic = format!("{} stays untuned", tuner.device());
            report(Event::Warning(format!("{topic}: {error}")).once(topic));
        }
    }

    fn search(
        &self,
        tuner: &Tuner,
        mut effort: Effort,
        stop: &Stop,
        report: Report,
    ) -> Result<Tuning, Error> {
        let (gpu, length, seconds) = (tuner.device(), tuner.length(), effort.time.as_secs());
        report(Event::Notice(format!(
            "tuning {gpu} for the FFT length {length}, in at most {seconds} s"
        )));
        effort.slice = self.slice(Some(gpu));
        let mut watch = |Trial { plan, us_per_iteration, .. }: &Trial| {
            report(match us_per_iteration {
                Some(_) => Event::Heartbeat,
                None => Event::Warning(format!(
                    "{gpu} computed wrongly with a plan that will not be used ({plan}): check it \
                     with `minim selftest`"
                )),
            });
            if stop.is_requested() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        Ok(tuner.run(effort, &mut watch)?)
    }
}
