//! Brings a call's arguments to its tool as the client wrote them.
//!
//! rmcp reads every number into an `f64`. So before it sees a call, a copy of the arguments' text
//! goes into `_meta`.

use std::collections::BTreeMap;
use std::io::Cursor;

use axum::body::Bytes;
use axum::extract::Request;
use axum::http::request::Parts;
use axum::middleware::Next;
use axum::response::Response;
use rmcp::model::JsonObject;
use rmcp::transport::async_rw::DEFAULT_MAX_LINE_LENGTH;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio_util::io::StreamReader;

use crate::{extension, numbers};

type RawObject = BTreeMap<String, Box<RawValue>>;

/// The arguments as JSON text. A copy counts only if it agrees with them, since they are what a
/// proxy has checked.
pub(super) fn text(arguments: JsonObject, meta: &JsonObject) -> String {
    let arguments = Value::Object(arguments);
    let copy = meta.get(extension::ARGUMENTS).and_then(Value::as_str);
    let copy =
        copy.filter(|copy| serde_json::from_str::<Value>(copy).is_ok_and(|read| read == arguments));
    copy.map_or_else(|| arguments.to_string(), str::to_owned)
}

/// `None` for a message that needs no copy, or is for rmcp to refuse.
fn with_copy(message: &[u8]) -> Option<Vec<u8>> {
    let object = |json: &RawValue| serde_json::from_str::<RawObject>(json.get()).ok();
    let mut message: RawObject =
        serde_json::from_slice(message.strip_prefix("\u{feff}".as_bytes()).unwrap_or(message))
            .ok()?;
    let mut params = object(message.get("params")?)?;
    let arguments =
        params.get("arguments").filter(|arguments| numbers::any_rewritten(arguments.get()))?;
    let copy = to_raw_value(arguments.get()).ok()?;

    let mut meta = params.get("_meta").and_then(|meta| object(meta)).unwrap_or_default();
    meta.entry(extension::ARGUMENTS.into()).or_insert(copy);
    params.insert("_meta".into(), to_raw_value(&meta).ok()?);
    message.insert("params".into(), to_raw_value(&params).ok()?);
    serde_json::to_vec(&message).ok()
}

pub(super) async fn copy_in_body(head: Parts, body: Bytes, next: Next) -> Response {
    let body = with_copy(&body).map_or(body, Bytes::from);
    next.run(Request::from_parts(head, body.into())).await
}

pub(super) fn copy_in_lines(input: impl AsyncRead + Send + Unpin) -> impl AsyncRead + Send + Unpin {
    let lines = futures_util::stream::try_unfold(BufReader::new(input), |mut input| async move {
        let mut line = Vec::new();
        // A longer line passes in parts, and rmcp refuses it.
        (&mut input).take(DEFAULT_MAX_LINE_LENGTH as u64).read_until(b'\n', &mut line).await?;
        if let Some(copied) = line.strip_suffix(b"\n").and_then(with_copy) {
            line = [&copied[..], b"\n"].concat();
        }
        std::io::Result::Ok((!line.is_empty()).then(|| (Cursor::new(line), input)))
    });
    StreamReader::new(Box::pin(futures_util::StreamExt::fuse(lines)))
}
