//! A streamed reply, kept piece by piece so that a replay streams as the model did.

use std::sync::{Mutex, PoisonError};
use std::task::{Context, Poll};

use serde::{Deserialize, Serialize};

use crate::model::{Delta, Sink};
use crate::{HostedStep, lock};

/// Pieces of one kind that came in a row. Each is one line of the file.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Pieces {
    of: Kind,
    pieces: Vec<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Text,
    Thinking,
    Arguments { call: usize, name: String },
    Hosted(HostedStep),
    Restart,
}

/// Passes a stream on, and keeps a copy.
pub(super) struct Listener<'a> {
    sink: &'a dyn Sink,
    heard: Mutex<Vec<Pieces>>,
}

impl<'a> Listener<'a> {
    pub fn new(sink: &'a dyn Sink) -> Self {
        Self { sink, heard: Mutex::default() }
    }

    pub fn into_pieces(self) -> Vec<Pieces> {
        self.heard.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Sink for Listener<'_> {
    fn send(&self, delta: Delta<'_>) {
        self.sink.send(delta);
        let (kind, piece) = match delta {
            Delta::Text(text) => (Kind::Text, text),
            Delta::Thinking(text) => (Kind::Thinking, text),
            Delta::Arguments { call, name, json } => {
                (Kind::Arguments { call, name: name.to_owned() }, json)
            }
            Delta::Hosted(step) => (Kind::Hosted(step.clone()), ""),
            Delta::Restart => (Kind::Restart, ""),
        };
        let mut heard = lock(&self.heard);
        match heard.last_mut() {
            Some(last) if last.of == kind => last.pieces.push(piece.to_owned()),
            _ => heard.push(Pieces { of: kind, pieces: vec![piece.to_owned()] }),
        }
    }

    fn poll_ready(&self, context: &mut Context<'_>) -> Poll<()> {
        self.sink.poll_ready(context)
    }
}

pub(super) async fn send(stream: &[Pieces], sink: &dyn Sink) {
    for Pieces { of, pieces } in stream {
        for piece in pieces {
            sink.send(match of {
                Kind::Text => Delta::Text(piece),
                Kind::Thinking => Delta::Thinking(piece),
                Kind::Arguments { call, name } => {
                    Delta::Arguments { call: *call, name, json: piece }
                }
                Kind::Hosted(step) => Delta::Hosted(step),
                Kind::Restart => Delta::Restart,
            });
            sink.ready().await;
        }
    }
}
