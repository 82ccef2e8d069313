//! A request that starts no run.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use typed_agent::ErrorKind;
use typed_agent_store::StoreError;

use crate::failure::Failure;

#[derive(Debug)]
pub(crate) struct Refusal {
    status: StatusCode,
    code: String,
    message: String,
}

impl Refusal {
    pub fn new(status: StatusCode, code: &str, message: impl Into<String>) -> Self {
        Self { status, code: code.into(), message: message.into() }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid_request", message)
    }

    /// The error tells only how an answer differs from what was asked for.
    pub fn unfit(error: typed_agent::Error) -> Self {
        Self::invalid(error.to_string())
    }

    pub fn conflict(message: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, "conflict", message)
    }

    pub fn not_found() -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", "There is no such conversation.")
    }

    pub fn not_waiting() -> Self {
        Self::conflict("No such call waits for a decision. It may have been decided already.")
    }

    /// In the form of OpenAI's errors, which its clients need and the others show as text.
    pub fn body(&self) -> Value {
        let kind =
            if self.status.is_server_error() { "server_error" } else { "invalid_request_error" };
        json!({"error": {"message": self.message, "type": kind, "code": self.code, "param": null}})
    }
}

impl From<Failure> for Refusal {
    fn from(Failure { code, message, .. }: Failure) -> Self {
        let status = match &*code {
            "refusal" | "content_filter" | "context_length_exceeded" => StatusCode::BAD_REQUEST,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self { status, code, message }
    }
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Conflict(_) => Self::conflict("The conversation was changed elsewhere."),
            StoreError::NotWaiting(_) => Self::not_waiting(),
            error => Failure::new(ErrorKind::Storage, error).into(),
        }
    }
}

impl From<typed_agent::Error> for Refusal {
    fn from(error: typed_agent::Error) -> Self {
        Failure::new(error.kind(), error).into()
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(self.body())).into_response();
        let (name, value) = match self.status {
            StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, "Bearer"),
            StatusCode::TOO_MANY_REQUESTS => (header::RETRY_AFTER, "1"),
            // OpenAI's clients would send a failed request again, and so repeat its tools' effects.
            _ => (header::HeaderName::from_static("x-should-retry"), "false"),
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    }
}
