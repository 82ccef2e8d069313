//! Server-sent events, written in batches: a write for each would cost more than the event.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use tokio::sync::mpsc;

use crate::update::Scoped;

/// A client that reads nothing for this long has gone, and its run's place is freed.
const LONGEST_STALL: Duration = Duration::from_secs(60);
/// How many batches a run may be ahead of its client.
const BUFFERED: usize = 4;

/// Writes updates in one wire format.
pub(crate) trait Encoder: Send + 'static {
    fn begin(&mut self, _out: &mut Frames) {}

    fn encode(&mut self, scoped: Scoped, out: &mut Frames);
}

#[derive(Default)]
pub(crate) struct Frames(Vec<u8>);

impl Frames {
    pub fn push(&mut self, event: impl Serialize) {
        self.0.extend_from_slice(b"data: ");
        // Compact JSON has no line break that could end the event.
        serde_json::to_writer(&mut self.0, &event).expect("events are plain JSON");
        self.0.extend_from_slice(b"\n\n");
    }

    pub fn done(&mut self) {
        self.0.extend_from_slice(b"data: [DONE]\n\n");
    }

    /// A comment, which keeps proxies from closing a silent stream.
    pub fn keep_alive() -> Self {
        Self(b":\n\n".to_vec())
    }

    /// The events that were pushed.
    pub fn events(&self) -> impl Iterator<Item = serde_json::Value> {
        let lines = self.0.split(|byte| *byte == b'\n');
        lines.filter_map(|line| serde_json::from_slice(line.strip_prefix(b"data: ")?).ok())
    }
}

/// The writing end of a response.
pub(crate) struct Client(mpsc::Sender<Bytes>);

impl Client {
    pub fn with_response() -> (Self, Response) {
        let (sender, mut receiver) = mpsc::channel(BUFFERED);
        let body = futures_util::stream::poll_fn(move |context| {
            receiver.poll_recv(context).map(|bytes| bytes.map(Ok::<_, Infallible>))
        });
        let headers = [
            (header::CONTENT_TYPE, "text/event-stream"),
            (header::CACHE_CONTROL, "no-store, no-transform"),
            (header::HeaderName::from_static("x-accel-buffering"), "no"),
        ];
        (Self(sender), (headers, Body::from_stream(body)).into_response())
    }

    /// Says whether the client is still there.
    pub async fn send(&self, frames: Frames) -> bool {
        frames.0.is_empty() || self.0.send_timeout(frames.0.into(), LONGEST_STALL).await.is_ok()
    }

    pub async fn gone(&self) {
        self.0.closed().await;
    }
}
