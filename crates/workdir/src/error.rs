//! What keeps a job in a folder from running or from reporting.

use std::path::PathBuf;

use minim_mersenne::Exponent;

/// A failure of the folder, or of the job in it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("{}: {problem}", path.display())]
    Settings { path: PathBuf, problem: String },
    #[error("another process is testing M{exponent} in this folder: it holds {}", lock.display())]
    Taken { exponent: Exponent, lock: PathBuf },
    #[error("{} is still there: delete it if no other program is using the results", lock.display())]
    ResultsLocked { lock: PathBuf },
    #[error(
        "{cause}. The result is safe, and the same command will add it to the results. It is:\n{line}"
    )]
    ResultWaiting { cause: Box<Error>, line: String },
    #[error(
        "{cause}. The checkpoints are whole, but the result is not stored, so keep this line:\n{line}"
    )]
    ResultUnstored { cause: minim_store::Error, line: String },
    #[error(transparent)]
    Test(#[from] minim_primality::Error),
    #[error(transparent)]
    Store(#[from] minim_store::Error),
}

impl Error {
    /// Whether the request is at fault, rather than the machine.
    pub fn is_bad_request(&self) -> bool {
        matches!(self, Self::Settings { .. })
            || matches!(self, Self::Test(error) if error.is_bad_request())
    }

    /// Whether the machine ran, and computed wrongly.
    pub fn is_failed_check(&self) -> bool {
        matches!(self, Self::Test(error) if error.is_failed_check())
    }
}
