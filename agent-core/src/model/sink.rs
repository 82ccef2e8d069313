//! A reply while it is being written.

use std::task::{Context, Poll};

use crate::{HostedStep, Part};

/// A piece of a streamed reply.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Delta<'a> {
    /// More answer text.
    Text(&'a str),
    /// More reasoning.
    Thinking(&'a str),
    /// More of a call's arguments.
    Arguments {
        /// Tells the calls of one reply apart.
        call: usize,
        /// The tool's name.
        name: &'a str,
        /// The next piece of JSON text.
        json: &'a str,
    },
    /// A hosted tool has done something.
    Hosted(&'a HostedStep),
    /// What was sent so far is void, and the reply starts again.
    Restart,
}

/// Takes the pieces of a streamed reply.
pub trait Sink: Send + Sync {
    /// Hands over a piece.
    fn send(&self, delta: Delta<'_>);

    /// Ready once the consumer has caught up.
    fn poll_ready(&self, _context: &mut Context<'_>) -> Poll<()> {
        Poll::Ready(())
    }
}

impl dyn Sink + '_ {
    /// Waits for the consumer. A model awaits this before it reads or generates more.
    pub async fn ready(&self) {
        std::future::poll_fn(|context| self.poll_ready(context)).await;
    }

    /// Hands over whole parts.
    pub fn send_parts(&self, parts: &[Part]) {
        for (place, part) in parts.iter().enumerate() {
            self.send(match part {
                Part::Text { text, .. } => Delta::Text(text),
                Part::Thinking { text, .. } => Delta::Thinking(text),
                Part::Call(call) => {
                    Delta::Arguments { call: place, name: &call.name, json: &call.arguments }
                }
                Part::Hosted(step) => Delta::Hosted(step),
                Part::Citation(_) | Part::Opaque { .. } => continue,
            });
        }
    }
}
