//! Why the store refused or failed.

use typed_agent::{Error, ErrorKind};

/// Why the store refused or failed. Inside a run it is the source of an [`ErrorKind::Storage`]
/// error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// Another writer has changed or deleted it since it was loaded. Nothing was written.
    #[error("{0:?} was changed or deleted by another writer; load it again")]
    Conflict(String),
    /// The conversation's last run has not ended.
    #[error("the last run of {0:?} has not ended; `resume` or `abandon` it")]
    Unfinished(String),
    /// There is nothing to resume under this id.
    #[error("{0:?} has no run to resume")]
    NoRun(String),
    /// The call is unknown, has been decided, or waits for something else.
    #[error("the call {0:?} does not wait for this decision")]
    NotWaiting(String),
    /// The call has asked a question, and the decision is no answer to it. The call still waits.
    #[error("{0}")]
    Unfit(String),
    /// An id is empty, too long, or has a NUL in it.
    #[error("an id has 1 to {} bytes, and no NUL", crate::log::LONGEST_ID)]
    InvalidId,
    /// A later release wrote it. It is left as it is.
    #[error("{0} was written by a newer release; upgrade typed-agent-store")]
    Newer(String),
    /// A record is missing, altered or unreadable. It is left as it is.
    #[error("record {position} of {id:?} is damaged: {reason}")]
    Damaged {
        /// The conversation or workflow.
        id: String,
        /// The first bad record, from 0.
        position: u64,
        /// What is wrong with it.
        reason: String,
    },
    /// The database could not be reached, or reported an error.
    #[error("the database failed: {0}")]
    Database(Box<dyn std::error::Error + Send + Sync>),
}

impl StoreError {
    /// The store's error that ended a run or a workflow, if one did.
    pub fn of<'a>(error: &'a (dyn std::error::Error + 'static)) -> Option<&'a Self> {
        std::iter::successors(Some(error), |error| error.source())
            .find_map(|error| error.downcast_ref())
    }

    /// Not a `From`, which would make sqlx part of the public API.
    pub(crate) fn database(error: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self::Database(Box::new(error))
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        Self::new(ErrorKind::Storage, error.to_string()).with_source(error)
    }
}
