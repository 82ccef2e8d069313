//! Carries a run's error through Temporal. Its kind is the failure's type.

use serde_json::Value;
use temporalio_common::error::IncomingError;
use temporalio_sdk::ApplicationFailure;
use typed_agent::{Error, ErrorKind};

pub(crate) fn encode(error: &Error, may_retry: bool) -> ApplicationFailure {
    let kind =
        serde_json::to_value(error.kind()).ok().and_then(|kind| kind.as_str().map(str::to_owned));
    ApplicationFailure::builder(error.to_string())
        .maybe_type_name(kind)
        .non_retryable(!may_retry)
        .build()
}

pub(crate) fn decode(failure: &IncomingError) -> Error {
    let message = &failure.failure().message;
    match failure {
        IncomingError::Application(failure) => {
            let kind = serde_json::from_value(Value::from(failure.type_name()));
            Error::new(kind.unwrap_or(ErrorKind::Callback), message)
        }
        IncomingError::Timeout(_) => Error::new(
            ErrorKind::Timeout,
            format!(
                "a step ran out of `attempts`; the last passed `step_timeout` or `heartbeat_timeout`: {message}"
            ),
        ),
        _ => Error::new(ErrorKind::Storage, message),
    }
}

/// Whether the failure is a verdict on the run, and not the loss of an attempt.
pub(crate) fn is_final(failure: &IncomingError) -> bool {
    matches!(failure, IncomingError::Application(failure) if failure.is_non_retryable())
}

/// Whether the same request to the model may succeed later.
pub(crate) fn is_transient(error: &Error) -> bool {
    match error.kind() {
        ErrorKind::Connection | ErrorKind::Timeout | ErrorKind::Incomplete => true,
        ErrorKind::Provider => matches!(error.status(), Some(200 | 408 | 429 | 500..)),
        _ => false,
    }
}

/// An error in talking to Temporal.
pub(crate) fn of_temporal(
    kind: ErrorKind,
    error: impl std::error::Error + Send + Sync + 'static,
) -> Error {
    Error::new(kind, format!("Temporal: {error}")).with_source(error)
}
