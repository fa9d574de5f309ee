//! The stability test: production kernels, and exact answers.
//!
//! [`run`] takes a [`SelftestRequest`], and starts a worker process for each [`Card`], which calls
//! [`serve`]. A worker goes through the [`Phase`]s. Each has one or two workloads, whose streams do
//! pieces of work with known answers, and report them as events. The supervisor watches for a hang,
//! reads the sensors, logs every event, and sums them up in an [`Outcome`] with a [`Verdict`] for
//! each card and each of its phases.

mod answers;
mod card;
mod diagnosis;
mod error;
mod event;
mod failure;
mod log;
mod outcome;
mod pacing;
mod phase;
mod plan;
mod plot;
mod record;
mod run;
mod series;
mod supervisor;
mod work;
mod worker;

pub use card::Card;
pub use error::Error;
pub use event::VerifiedWork;
pub use failure::{CardFailure, Mismatch, Replay, Unit};
pub use outcome::{CardReport, Mean, Outcome, PhaseReport, Verdict};
pub use phase::Phase;
pub use plan::SelftestRequest;
pub use run::{Update, run};
pub use worker::{WORKER_COMMAND, serve};
