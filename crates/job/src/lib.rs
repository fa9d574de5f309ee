//! What a job is, and the one runner.
//!
//! A [`Job`] advances in short slices and reports [`Event`]s as plain data. [`run`] drives it,
//! decides when it saves, and ends it early when a [`Stop`] is requested. A [`Meter`] sizes a job's
//! slices and measures its speed. A [`Worker`] is a process in which jobs run.

mod event;
mod meter;
mod runner;
mod stop;
mod worker;

pub use event::{Event, Progress, Report};
pub use meter::Meter;
pub use runner::{Job, Pace, run};
pub use stop::Stop;
pub use worker::{Parent, Worker, this_program};
