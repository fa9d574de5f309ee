//! One queue over every device.
//!
//! [`run`] lists the jobs of some work files, starts a worker process for each device, and places
//! each job as a device falls free. A test runs in its worker, which [`serve`] is. A search stays
//! in the supervisor, which assigns its classes to one worker or to several. [`forecast`] simulates
//! the same placement, and starts nothing.

mod error;
mod estimate;
mod machine;
mod placement;
mod protocol;
mod request;
mod supervisor;
mod worker;

pub use error::Error;
pub use estimate::{Estimator, Finish, SpeedSource};
pub use machine::{Device, Speeds};
pub use placement::{Forecast, Placed, forecast};
pub use request::RunRequest;
pub use supervisor::{DeviceProgress, JobEnd, JobProgress, RunEvent, run};
pub use worker::serve;
