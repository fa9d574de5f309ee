//! One queue over every device.
//!
//! [`run`] lists the jobs of some work files, starts a worker process for each device, and places
//! each job as a device falls free. A test runs in its worker, which [`serve`] is. A search stays
//! in the supervisor, which deals its classes to one worker or to several. [`forecast`] plays the
//! same placement out on paper, and [`status`] says how far a file's jobs have come.

mod backlog;
mod error;
mod files;
mod job;
mod machine;
mod placement;
mod protocol;
mod request;
mod status;
mod supervisor;
mod worker;

pub use error::Error;
pub use machine::{Device, Speeds};
pub use placement::{Forecast, Placed, forecast};
pub use request::{Pairing, Request, Sharing};
pub use status::{JobStatus, Status, status};
pub use supervisor::{Board, Done, JobRow, News, Summary, run};
pub use worker::serve;
