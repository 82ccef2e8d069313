//! Drives a run for one client, and ends it when the client goes.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use axum::response::Response;
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt};
use tracing::Instrument;
use typed_agent::ErrorKind;

use crate::failure::Failure;
use crate::gate::Permit;
use crate::sse::{Client, Encoder, Frames};
use crate::transcript::Transcript;
use crate::update::{Scoped, Update};

const KEEP_ALIVE: Duration = Duration::from_secs(15);
const LARGEST_BATCH: usize = 256;

/// A run that has been admitted.
pub(crate) struct Reply {
    pub id: String,
    pub updates: BoxStream<'static, Scoped>,
    transcript: Option<Transcript>,
    permit: Permit,
}

impl Reply {
    pub fn new(
        updates: impl Stream<Item = Scoped> + Send + 'static,
        transcript: Option<Transcript>,
        permit: Permit,
    ) -> Self {
        // A stream that just broke off could pass for a whole answer.
        let updates = AssertUnwindSafe(updates).catch_unwind().map(|update| {
            update.unwrap_or_else(|_| {
                Update::Failed(Failure::new(ErrorKind::Callback, "the run panicked")).into()
            })
        });
        let id = transcript.as_ref().map_or_else(crate::new_id, |transcript| transcript.id.clone());
        Self { id, updates: updates.boxed(), transcript, permit }
    }

    pub fn stream(self, encoder: impl Encoder) -> Response {
        let (client, response) = Client::with_response();
        tokio::spawn(self.drive(encoder, client).in_current_span());
        response
    }

    /// Like [`stream`](Self::stream), with each request to a model among the updates.
    pub fn stream_inspected(self, encoder: impl Encoder) -> Response {
        let (client, response) = Client::with_response();
        tokio::spawn(typed_agent::model::inspect(self.drive(encoder, client)).in_current_span());
        response
    }

    async fn drive(self, mut encoder: impl Encoder, client: Client) {
        let Self { updates, mut transcript, permit, .. } = self;
        let mut batches = updates.ready_chunks(LARGEST_BATCH);
        let mut frames = Frames::default();
        encoder.begin(&mut frames);
        let mut is_first = true;
        let mut has_ended = false;
        while !has_ended && client.send(std::mem::take(&mut frames)).await {
            let next = tokio::select! {
                biased;
                () = client.gone() => break,
                next = tokio::time::timeout(KEEP_ALIVE, batches.next()) => next,
            };
            let mut batch = match next {
                Ok(Some(batch)) => batch,
                Ok(None) => break,
                Err(_) => {
                    frames = Frames::keep_alive();
                    continue;
                }
            };
            has_ended = batch.last().is_some_and(|last| last.update.is_end());
            if let Some(transcript) = &mut transcript {
                batch = transcript.record(batch);
                // What was said and done is then shown again even if this process dies.
                let is_lasting = std::mem::take(&mut is_first) || batch.iter().any(tells_of_effect);
                if is_lasting && !has_ended {
                    save(transcript).await;
                }
            }
            batch.into_iter().for_each(|scoped| encoder.encode(scoped, &mut frames));
        }
        drop(batches);
        if let Some(transcript) = &mut transcript {
            if !has_ended {
                transcript.record(vec![Update::Stopped.into()]);
            }
            save(transcript).await;
        }
        // The client may send its next message as soon as it has read the end.
        drop(permit);
        client.send(frames).await;
    }
}

fn tells_of_effect(scoped: &Scoped) -> bool {
    matches!(scoped.update, Update::CallEnded { .. } | Update::StepEnded { .. })
}

/// The conversation itself is stored by then, so a failure here is no failure of the run.
async fn save(transcript: &mut Transcript) {
    if let Err(error) = transcript.save().await {
        tracing::error!(reply = transcript.id, %error, "a reply's transcript could not be saved");
    }
}
