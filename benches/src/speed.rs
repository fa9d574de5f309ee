//! The speed of a real test on one of our engines.

use std::time::{Duration, Instant};

use minim_job::{Pace, Stop};
use minim_mersenne::Exponent;
use minim_primality::{Checkpoints, LucasLehmer, Options};
use minim_squaring::Request;
use serde::Serialize;

use crate::Error;

/// How fast one program tests one exponent.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Speed {
    /// The p of 2^p − 1.
    pub exponent: Exponent,
    /// `minim`, or a peer's name.
    pub program: &'static str,
    /// Our engine.
    pub engine: Option<String>,
    /// Its length, in words.
    pub fft_length: Option<u32>,
    /// The mean time for an iteration.
    pub us_per_iteration: f64,
}

/// Runs the test of `exponent` for `duration`, with a shift, its checks, and a save halfway.
pub fn time_engine(
    exponent: Exponent,
    request: &Request,
    duration: Duration,
) -> Result<Speed, Error> {
    let folder = tempfile::tempdir().map_err(Error::Folder)?;
    let engine =
        minim_squaring::open(exponent, request).map_err(minim_primality::Error::from)?.engine;
    let checkpoints = Checkpoints::new(folder.path().join("ll"));
    let mut test =
        LucasLehmer::new(exponent, engine, Options::default(), Some(checkpoints), &mut drop)?;
    let (mut pace, stop, start) = (Pace::default(), Stop::default(), Instant::now());
    pace.save_interval = duration / 2;
    let mut stop_in_time = |_| {
        if start.elapsed() >= duration {
            stop.request();
        }
    };
    let outcome = minim_job::run(&mut test, pace, &stop, &mut stop_in_time)?;
    Ok(Speed {
        exponent,
        program: "minim",
        engine: Some(outcome.engine),
        fft_length: Some(outcome.fft_length),
        us_per_iteration: outcome.us_per_iteration,
    })
}
