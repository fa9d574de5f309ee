//! Errors as the exit statuses that scripts rely on.

use std::fmt::Display;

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

impl From<minim_workdir::Error> for Failure {
    fn from(error: minim_workdir::Error) -> Self {
        let status = match &error {
            error if error.is_bad_request() => Status::BadInput,
            error if error.is_failed_check() => Status::FailedCheck,
            _ => Status::CouldNotRun,
        };
        Self::new(status, error)
    }
}

impl From<minim_probe::bandwidth::Error> for Failure {
    fn from(error: minim_probe::bandwidth::Error) -> Self {
        let status = match &error {
            error if error.is_bad_request() => Status::BadInput,
            error if error.is_failed_check() => Status::FailedCheck,
            _ => Status::CouldNotRun,
        };
        Self::new(status, error)
    }
}

impl From<minim_benches::Error> for Failure {
    fn from(error: minim_benches::Error) -> Self {
        match error {
            minim_benches::Error::Test(error) => minim_workdir::Error::from(error).into(),
            error => Self::new(Status::CouldNotRun, error),
        }
    }
}

impl From<minim_topology::Error> for Failure {
    fn from(error: minim_topology::Error) -> Self {
        Self::new(
            if error.is_bad_request() { Status::BadInput } else { Status::CouldNotRun },
            error,
        )
    }
}
