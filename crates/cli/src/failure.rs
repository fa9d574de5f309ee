//! Errors as the exit statuses that scripts rely on.

use std::fmt::Display;

use minim_job::{Allocator, Blame, Blamed};

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

pub(crate) type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Clone, Copy)]
pub(crate) enum Status {
    FailedCheck = 1,
    BadInput = 2,
    CouldNotRun = 3,
}

pub(crate) struct Failure {
    pub(crate) status: Status,
    pub(crate) message: String,
}

impl Failure {
    pub(crate) fn new(status: Status, message: impl Display) -> Self {
        Self { status, message: message.to_string() }
    }
}

/// Makes every lack of host memory end this process with a message and status 3. It must be the
/// first call in `main`.
pub(crate) fn handle_lack_of_memory() {
    minim_mersenne::share_allocator_with_gmp();
    minim_job::end_if_a_thread_cannot_start();
}

impl<E: Blamed> From<E> for Failure {
    fn from(error: E) -> Self {
        let status = match error.blame() {
            Blame::Input => Status::BadInput,
            Blame::WrongAnswer => Status::FailedCheck,
            Blame::Mismatch | Blame::Device | Blame::System => Status::CouldNotRun,
        };
        Self::new(status, error)
    }
}
