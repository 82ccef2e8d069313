//! Where a streamed run leaves its events until the consumer takes them.

use std::any::Any;
use std::collections::{BTreeSet, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::task::{Context, Poll, Waker};

use futures_util::future::poll_fn;

use super::{Event, InnerEvent};
use crate::context::Reporter;
use crate::model::{Answer, Delta, Finish, Response, Sink, is_output_tool};
use crate::{Message, Part, RunContext, ToolResult, lock};

/// With this many events waiting, a model reads no further.
const MOST_UNTAKEN: usize = 16;
/// A tool does not wait for the consumer, so past this many events its latest progress replaces the
/// one before.
const MOST_WITH_PROGRESS: usize = 1024;

#[derive(Default)]
pub(super) struct EventQueue {
    inner: Mutex<Inner>,
    is_cancelled: AtomicBool,
    stream: OnceLock<Waker>,
}

#[derive(Default)]
struct Inner {
    events: VecDeque<InnerEvent>,
    /// Whether the text of this reply is the structured output.
    is_text_output: bool,
    /// Whether the model has streamed any of this reply.
    has_streamed: bool,
    /// The call whose arguments are being shown as the output.
    output_call: Option<usize>,
    /// The other calls of this reply whose arguments have been shown, in order.
    shown_calls: Vec<usize>,
    /// Whether any output has been shown since the last retry.
    has_output: bool,
    /// The ids of this turn's calls whose results have been shown.
    answered: BTreeSet<String>,
}

impl Inner {
    fn retry(&mut self, reason: &str) {
        self.has_output = false;
        self.forget_reply();
        self.events.push_back(Event::Retry(reason.to_owned()));
    }

    fn forget_reply(&mut self) {
        self.has_streamed = false;
        self.output_call = None;
        self.shown_calls.clear();
    }

    fn output(&mut self, json: &str) -> InnerEvent {
        self.has_output = true;
        Event::Output(json.to_owned())
    }

    fn arguments(&mut self, call: usize, name: &str, json: &str) -> Option<InnerEvent> {
        if is_output_tool(name) {
            return (*self.output_call.get_or_insert(call) == call && !json.is_empty())
                .then(|| self.output(json));
        }
        let known = self.shown_calls.iter().rposition(|shown| *shown == call);
        if known.is_none() {
            self.shown_calls.push(call);
        } else if json.is_empty() {
            return None;
        }
        let index = known.unwrap_or(self.shown_calls.len() - 1);
        Some(Event::ToolArguments { index, name: name.to_owned(), json: json.to_owned() })
    }
}

impl EventQueue {
    /// The queue of the streamed run that `ctx` belongs to.
    pub fn of<D: ?Sized>(ctx: &RunContext<D>) -> Option<&Self> {
        (ctx.position.events.as_deref()? as &dyn Any).downcast_ref()
    }

    /// Progress may come from another thread, while nothing else wakes the stream.
    pub fn wake_on_progress(&self, stream: Waker) {
        self.stream.get_or_init(|| stream);
    }

    pub fn push(&self, event: InnerEvent) {
        lock(&self.inner).events.push_back(event);
    }

    /// Shows a call's result, unless it has been shown.
    pub fn push_result(&self, result: &ToolResult) {
        let mut inner = lock(&self.inner);
        if inner.answered.insert(result.id.clone()) {
            inner.events.push_back(Event::ToolResult(result.clone()));
        }
    }

    /// Counts a result as shown, by the stream that the run had before it paused.
    pub fn skip_result(&self, call_id: &str) {
        lock(&self.inner).answered.insert(call_id.to_owned());
    }

    /// Shows an event of the agent that runs as the tool `name`.
    pub async fn nest(&self, name: &str, call_id: &str, event: InnerEvent) {
        self.push(event.inside(name, call_id));
        poll_fn(|context| self.poll_below(MOST_UNTAKEN, context)).await;
    }

    pub async fn drained(&self) {
        poll_fn(|context| self.poll_below(1, context)).await;
    }

    fn poll_below(&self, events: usize, context: &mut Context<'_>) -> Poll<()> {
        if lock(&self.inner).events.len() < events {
            return Poll::Ready(());
        }
        // The stream polls the driver again only once the events are taken.
        context.waker().wake_by_ref();
        Poll::Pending
    }

    pub fn cancel(&self) {
        self.is_cancelled.store(true, Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Relaxed)
    }

    /// Moves the waiting events into `taken`, which is empty.
    pub fn take(&self, taken: &mut VecDeque<InnerEvent>) {
        std::mem::swap(&mut lock(&self.inner).events, taken);
    }

    pub fn begin_reply(&self, model: &str, answer: Answer<'_>) {
        let mut inner = lock(&self.inner);
        if inner.has_output {
            inner.retry("The model called a tool instead of answering.");
        }
        inner.forget_reply();
        inner.answered.clear();
        inner.is_text_output = matches!(answer, Answer::Enforced(_) | Answer::Described(_));
        inner.events.push_back(Event::RequestStart { model: model.to_owned() });
    }

    /// Shows what the model did not stream: the whole reply, or calls that a layer found in it.
    pub fn end_reply(&self, response: &Response) {
        let sink: &dyn Sink = self;
        let (has_streamed, has_shown_calls) = {
            let inner = lock(&self.inner);
            (inner.has_streamed, inner.output_call.is_some() || !inner.shown_calls.is_empty())
        };
        match response.finish {
            Finish::Discarded => sink.send(Delta::Restart),
            Finish::SentBack(_) if !has_streamed && response.calls().next().is_none() => {}
            _ if !has_streamed => sink.send_parts(&response.parts),
            _ if !has_shown_calls => {
                sink.send_parts(&response.calls().cloned().map(Part::Call).collect::<Vec<_>>())
            }
            _ => {}
        }
    }

    /// Tells of what these new messages hold: the end of a reply, results, and answers that are
    /// sent back.
    pub fn report(&self, messages: &[Message], has_output_tools: bool) {
        let is_output = |name: &str| has_output_tools && is_output_tool(name);
        for message in messages {
            match message {
                Message::Assistant { model, usage, .. } => {
                    let calls =
                        message.calls().filter(|call| !is_output(&call.name)).cloned().collect();
                    self.push(Event::RequestEnd {
                        model: model.clone().unwrap_or_default(),
                        usage: *usage,
                        calls,
                    });
                }
                Message::Tool { results } => {
                    results
                        .iter()
                        .filter(|result| !is_output(&result.name))
                        .for_each(|result| self.push_result(result));
                    if let Some(refusal) =
                        results.iter().find(|result| result.is_error && is_output(&result.name))
                    {
                        lock(&self.inner).retry(&refusal.content);
                    }
                }
                Message::Correction { text } => lock(&self.inner).retry(text),
                Message::User { .. } => {
                    let mut inner = lock(&self.inner);
                    if inner.has_output {
                        inner.retry("The user has said more.");
                    }
                    inner.events.push_back(Event::Steered(message.clone()));
                }
            }
        }
    }
}

impl Reporter for EventQueue {
    fn progress(&self, call_id: &str, message: String) {
        let mut inner = lock(&self.inner);
        // A call that has timed out may still be running.
        if inner.answered.contains(call_id) {
            return;
        }
        if inner.events.len() >= MOST_WITH_PROGRESS {
            let is_own = |event: &InnerEvent| matches!(event, Event::ToolProgress { id, .. } if id == call_id);
            inner.events.iter().rposition(is_own).map(|latest| inner.events.remove(latest));
        }
        inner.events.push_back(Event::ToolProgress { id: call_id.to_owned(), message });
        drop(inner);
        self.stream.get().inspect(|stream| stream.wake_by_ref());
    }
}

impl Sink for EventQueue {
    fn send(&self, delta: Delta<'_>) {
        let mut inner = lock(&self.inner);
        let event = match delta {
            Delta::Restart if inner.has_streamed => return inner.retry("The reply starts again."),
            Delta::Restart | Delta::Text("") | Delta::Thinking("") => return,
            Delta::Text(json) if inner.is_text_output => inner.output(json),
            Delta::Text(text) => Event::Text(text.to_owned()),
            Delta::Hosted(step) => Event::Hosted(step.clone()),
            Delta::Thinking(text) => Event::Thinking(text.to_owned()),
            Delta::Arguments { call, name, json } => match inner.arguments(call, name, json) {
                Some(event) => event,
                None => return,
            },
        };
        inner.has_streamed = true;
        inner.events.push_back(event);
    }

    fn poll_ready(&self, context: &mut Context<'_>) -> Poll<()> {
        self.poll_below(MOST_UNTAKEN, context)
    }
}
