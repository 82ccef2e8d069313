//! Reads a request's JSON, within limits.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::{HeaderMap, StatusCode, header};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde::de::DeserializeOwned;

use crate::refusal::Refusal;

/// Clients send every earlier attachment again with each message.
pub(crate) const DEFAULT_LIMIT: usize = 16 << 20;
const LONGEST_UPLOAD: Duration = Duration::from_secs(120);

pub(crate) async fn read<T: DeserializeOwned>(
    headers: &HeaderMap,
    body: Body,
    limit: usize,
) -> Result<T, Refusal> {
    // A page of another site can send other types with the user's cookies, and no preflight.
    if !is_json(headers) {
        let message = "The body must have the Content-Type application/json.";
        return Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "not_json", message));
    }
    let too_large = || {
        let message =
            format!("The body is longer than the server's `body_limit` of {limit} bytes.");
        Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", message)
    };
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let bytes =
        match tokio::time::timeout(LONGEST_UPLOAD, Limited::new(body, limit).collect()).await {
            Ok(Ok(collected)) => collected.to_bytes(),
            Ok(Err(error)) if error.is::<LengthLimitError>() => return Err(too_large()),
            _ => return Err(Refusal::invalid("The body did not arrive whole within two minutes.")),
        };
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    serde_json::from_slice(json)
        .map_err(|error| Refusal::invalid(format!("The body cannot be read: {error}")))
}

fn is_json(headers: &HeaderMap) -> bool {
    let value = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let essence = value.and_then(|value| value.split(';').next());
    essence.is_some_and(|essence| essence.trim().eq_ignore_ascii_case("application/json"))
}
