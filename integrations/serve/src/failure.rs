//! What a client is told of a run that failed.

use serde::{Deserialize, Serialize};
use typed_agent::ErrorKind;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Failure {
    pub code: String,
    /// A fixed sentence, and the reference under which the error is logged.
    pub message: String,
    /// It can quote a provider, a tool or a database, so only the console shows it.
    pub detail: String,
}

impl Failure {
    /// Logs the error.
    pub fn new(kind: ErrorKind, detail: impl ToString) -> Self {
        let (code, sentence) = match kind {
            ErrorKind::Refusal => ("refusal", "The model declined to answer."),
            ErrorKind::ContentFilter => ("content_filter", "A content filter blocked this."),
            ErrorKind::ContextOverflow => {
                ("context_length_exceeded", "The conversation is too long for the model.")
            }
            ErrorKind::Truncated => ("truncated", "The answer was cut off at its length limit."),
            ErrorKind::LimitExceeded => ("limit_exceeded", "The agent has reached a usage limit."),
            ErrorKind::NoAnswer | ErrorKind::RetriesExhausted => {
                ("no_answer", "The agent could not give a valid answer.")
            }
            ErrorKind::Paused => {
                ("outcome_unknown", "A tool has not answered. It may or may not have taken effect.")
            }
            _ => ("internal_error", "The agent failed."),
        };
        let (reference, detail) = (&crate::new_id()[..12], detail.to_string());
        tracing::error!(reference, ?kind, error = ?detail, "a served run failed");
        Self { code: code.into(), message: format!("{sentence} Reference: {reference}"), detail }
    }
}
