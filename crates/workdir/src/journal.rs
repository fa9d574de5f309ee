//! Finishing a job so that it has exactly one result, wherever a crash falls.
//!
//! The result's text is journalled first. Then it is appended, the checkpoints go, and last the
//! journal. Each step can be repeated, so whoever finds a journal simply does them all again.

use std::path::PathBuf;

use minim_job::{Event, Report, Stop};
use minim_primality::Outcome;
use minim_store::{Format, Generations};
use serde::{Deserialize, Serialize};

use crate::{Error, results};

const FORMAT: Format = Format::new("journal", 1);

#[derive(Serialize, Deserialize)]
struct Entry {
    line: String,
    outcome: Outcome,
}

/// The files that finishing one job touches. The caller holds the job's lock.
pub(crate) struct Journal<'a> {
    pub(crate) path: PathBuf,
    pub(crate) results: PathBuf,
    pub(crate) checkpoints: &'a Generations,
}

impl Journal<'_> {
    /// Makes `line` the job's result.
    pub(crate) fn finish(
        &self,
        line: String,
        outcome: &Outcome,
        stop: &Stop,
        report: Report,
    ) -> Result<(), Error> {
        let entry = Entry { line, outcome: outcome.clone() };
        let body = serde_json::to_vec(&entry).expect("an entry is plain data");
        match FORMAT.write(&self.path, &[&body]) {
            Ok(()) => self.carry_out(entry.line, stop, report),
            Err(cause) => Err(Error::ResultUnstored { cause, line: entry.line }),
        }
    }

    /// Completes a finish that was cut short, if there was one, and returns its outcome.
    pub(crate) fn replay(&self, stop: &Stop, report: Report) -> Result<Option<Outcome>, Error> {
        if !self.path.exists() {
            return Ok(None);
        }
        let parse = |body: Vec<u8>| {
            serde_json::from_slice(&body)
                .map_err(|error| minim_store::Error::damaged(&self.path, error))
        };
        match FORMAT.read(&self.path).and_then(parse) {
            Ok(Entry { line, outcome }) => {
                report(Event::Notice(
                    "an earlier run finished this test; completing its report".into(),
                ));
                self.carry_out(line, stop, report).map(|()| Some(outcome))
            }
            Err(damage @ minim_store::Error::Damaged { .. }) => {
                report(Event::Warning(format!("{damage}; the result will be computed again")));
                minim_store::rename(&self.path, &self.path.with_extension("damaged"))?;
                Ok(None)
            }
            Err(error) => Err(error.into()),
        }
    }

    fn carry_out(&self, line: String, stop: &Stop, report: Report) -> Result<(), Error> {
        if let Err(cause) = results::append(&self.results, &line, stop, report) {
            return Err(Error::ResultWaiting { cause: Box::new(cause), line });
        }
        self.checkpoints.clear()?;
        Ok(minim_store::remove(&self.path)?)
    }
}
