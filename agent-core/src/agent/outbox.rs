//! Where a streamed run leaves its events until the consumer takes them.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll};

use futures_util::future::poll_fn;

use super::Event;
use crate::model::{Answer, Delta, Response, Sink};
use crate::output::is_output_tool;
use crate::{Message, Part, ToolCall, lock};

/// With this many events waiting, a model reads no further.
const MOST_UNTAKEN: usize = 16;

/// An event that does not depend on the output's type.
pub(super) type Note = Event<std::convert::Infallible>;

#[derive(Default)]
pub(super) struct Outbox {
    mail: Mutex<Mail>,
    is_cancelled: AtomicBool,
}

#[derive(Default)]
struct Mail {
    notes: VecDeque<Note>,
    /// Whether the text of this reply is the structured output.
    is_text_output: bool,
    /// Whether the model has streamed any of this reply.
    has_streamed: bool,
    /// The call whose arguments are being shown as the output.
    output_call: Option<usize>,
    /// Whether any output has been shown since the last retry.
    has_output: bool,
}

impl Mail {
    fn retry(&mut self, reason: &str) {
        (self.has_streamed, self.has_output, self.output_call) = (false, false, None);
        self.notes.push_back(Event::Retry(reason.to_owned()));
    }

    fn output(&mut self, json: &str) -> Note {
        self.has_output = true;
        Event::Output(json.to_owned())
    }
}

impl Outbox {
    pub fn push(&self, note: Note) {
        lock(&self.mail).notes.push_back(note);
    }

    pub async fn drained(&self) {
        poll_fn(|context| self.poll_below(1, context)).await;
    }

    fn poll_below(&self, notes: usize, context: &mut Context<'_>) -> Poll<()> {
        if lock(&self.mail).notes.len() < notes {
            return Poll::Ready(());
        }
        // The stream polls the driver again only once the notes are taken.
        context.waker().wake_by_ref();
        Poll::Pending
    }

    pub fn cancel(&self) {
        self.is_cancelled.store(true, Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Relaxed)
    }

    /// Moves the waiting notes into `taken`, which is empty.
    pub fn take(&self, taken: &mut VecDeque<Note>) {
        std::mem::swap(&mut lock(&self.mail).notes, taken);
    }

    pub fn begin_reply(&self, answer: Answer<'_>) -> &Self {
        let mut mail = lock(&self.mail);
        if mail.has_output {
            mail.retry("The model called a tool instead of answering.");
        }
        mail.has_streamed = false;
        mail.is_text_output = matches!(answer, Answer::Enforced(_) | Answer::Described(_));
        self
    }

    /// Shows the reply of a model that does not stream.
    pub fn end_reply(&self, response: &Response) {
        if response.finish.is_void() {
            return self.send(Delta::Restart);
        }
        if lock(&self.mail).has_streamed {
            return;
        }
        for (call, part) in response.parts.iter().enumerate() {
            self.send(match part {
                Part::Text { text, .. } => Delta::Text(text),
                Part::Thinking { text, .. } => Delta::Thinking(text),
                Part::Call(ToolCall { name, arguments, .. }) => Delta::Arguments { call, name, json: arguments },
            });
        }
    }

    /// Tells of the answers that these new messages send back.
    pub fn report_corrections(&self, messages: &[Message], has_output_tools: bool) {
        for message in messages {
            let refused = message
                .results()
                .iter()
                .find(|result| has_output_tools && result.is_error && is_output_tool(&result.name));
            if let Some(result) = refused {
                lock(&self.mail).retry(&result.content);
            } else if let Message::Correction { text } = message {
                lock(&self.mail).retry(text);
            }
        }
    }
}

impl Sink for Outbox {
    fn send(&self, delta: Delta<'_>) {
        let mut mail = lock(&self.mail);
        let note = match delta {
            Delta::Restart if mail.has_streamed => return mail.retry("The reply starts again."),
            Delta::Restart | Delta::Text("") | Delta::Thinking("") | Delta::Arguments { json: "", .. } => return,
            Delta::Text(json) if mail.is_text_output => mail.output(json),
            Delta::Text(text) => Event::Text(text.to_owned()),
            Delta::Thinking(text) => Event::Thinking(text.to_owned()),
            Delta::Arguments { call, name, json } => {
                if !is_output_tool(name) || *mail.output_call.get_or_insert(call) != call {
                    return;
                }
                mail.output(json)
            }
        };
        mail.has_streamed = true;
        mail.notes.push_back(note);
    }

    fn poll_ready(&self, context: &mut Context<'_>) -> Poll<()> {
        self.poll_below(MOST_UNTAKEN, context)
    }
}
