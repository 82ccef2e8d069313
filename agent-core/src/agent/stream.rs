//! A run as a stream of events.
//!
//! There is no task and no channel: the stream polls the driver, which waits until its events
//! have been taken. So a slow consumer slows the run, and dropping the stream cancels it.

use std::any::Any;
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use futures_util::future::{BoxFuture, poll_fn};
use futures_util::{Stream, StreamExt};

use super::RunResult;
use super::driver::{self, Finished, Setup};
use crate::model::{Answer, Delta, Response, Sink};
use crate::output::is_output_tool;
use crate::preview::{Preview, Scanner};
use crate::{Error, Message, Part, ToolCall, ToolResult, lock};

/// Something that happened in a run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event<O = String> {
    /// More text. It may turn out to be the answer, or remarks before a call.
    Text(String),
    /// More reasoning.
    Thinking(String),
    /// More JSON of a structured output, not yet validated. [`RunStream::preview`] gives it typed.
    Output(String),
    /// A tool is about to run.
    ToolCall(ToolCall),
    /// A tool has answered. With `is_error`, the model will be asked to try again.
    ToolResult(ToolResult),
    /// The answer so far is void, for this reason. Text, output and preview start over.
    Retry(String),
    /// The run succeeded. This is the last event.
    Done(RunResult<O>),
}

/// An event that does not depend on the output's type.
pub(super) type Note = Event<std::convert::Infallible>;

#[derive(Default)]
pub(super) struct Outbox(Mutex<Mail>);

#[derive(Default)]
struct Mail {
    notes: VecDeque<Note>,
    is_cancelled: bool,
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
        lock(&self.0).notes.push_back(note);
    }

    pub async fn drained(&self) {
        poll_fn(|context| self.poll_ready(context)).await;
    }

    pub fn begin_reply(&self, answer: Answer<'_>) -> &Self {
        let mut mail = lock(&self.0);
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
        if lock(&self.0).has_streamed {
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
                lock(&self.0).retry(&result.content);
            } else if let Message::Correction { text } = message {
                lock(&self.0).retry(text);
            }
        }
    }
}

impl Sink for Outbox {
    fn send(&self, delta: Delta<'_>) {
        let mut mail = lock(&self.0);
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
        if lock(&self.0).notes.is_empty() {
            return Poll::Ready(());
        }
        // The stream polls the driver again only once the notes are taken.
        context.waker().wake_by_ref();
        Poll::Pending
    }
}

/// The events of a run. It ends after [`Event::Done`] or an error, and dropping it cancels the run.
///
/// ```
/// # use typed_agent::{Agent, Event, model::Response, testing::ScriptedModel};
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), typed_agent::Error> {
/// # let agent: Agent = Agent::builder().model(ScriptedModel::new([Response::text("Hello")])).build()?;
/// let mut events = agent.run("Say hello.").stream();
/// while let Some(event) = events.next().await {
///     if let Event::Text(text) = event? {
///         print!("{text}");
///     }
/// }
/// # Ok(()) }
/// ```
#[must_use = "a stream does nothing until it is polled"]
pub struct RunStream<O = String> {
    run: Option<BoxFuture<'static, Result<Finished, Error>>>,
    ending: Option<Result<Finished, Error>>,
    outbox: Arc<Outbox>,
    /// The output's JSON, as far as the events that were taken go.
    draft: String,
    preview: Option<(Scanner, Box<dyn Any + Send>)>,
    is_wrapped: bool,
    output: PhantomData<fn() -> O>,
}

impl<O: 'static> RunStream<O> {
    pub(super) fn new(mut setup: Setup) -> Self {
        let outbox = Arc::new(Outbox::default());
        let (watched, mut own_signal) = (outbox.clone(), setup.cancel.take());
        setup.cancel = Some(Box::pin(poll_fn(move |context| match &mut own_signal {
            _ if watched.is_cancelled() => Poll::Ready(()),
            Some(signal) => signal.as_mut().poll(context),
            None => Poll::Pending,
        })));
        setup.outbox = Some(outbox.clone());
        let output = setup.engine.output.as_ref();
        let is_wrapped = output.is_some_and(|output| match setup.engine.mode_for(&setup.model) {
            Ok(Some(crate::OutputMode::Tool)) => matches!(output.tools(), [only] if only.is_wrapped),
            _ => output.whole.is_wrapped,
        });
        let run = Some(driver::drive(setup));
        Self { run, ending: None, outbox, draft: String::new(), preview: None, is_wrapped, output: PhantomData }
    }

    /// The next event, with no need to import a stream trait.
    pub async fn next(&mut self) -> Option<Result<Event<O>, Error>> {
        StreamExt::next(self).await
    }

    /// A typed view of the structured output so far. It is not validated, and [`Event::Retry`] empties it.
    pub fn preview(&mut self) -> &O::Partial
    where
        O: Preview,
    {
        let fresh = || (Scanner::new(self.is_wrapped), Box::new(O::Partial::default()) as _);
        let (scanner, partial) = self.preview.get_or_insert_with(fresh);
        let partial = partial.downcast_mut::<O::Partial>().expect("the preview has the output's type");
        scanner.read(&self.draft, partial);
        partial
    }

    /// Stops the run. Unless it had just finished, this gives a `Cancelled` error with the messages so far.
    pub fn cancel(mut self) -> Result<RunResult<O>, Error> {
        lock(&self.outbox.0).is_cancelled = true;
        self.advance(&mut Context::from_waker(Waker::noop()));
        self.ending.take().unwrap_or_else(|| Err(driver::cancelled())).map(RunResult::new)
    }

    fn advance(&mut self, context: &mut Context<'_>) {
        if let Some(Poll::Ready(ending)) = self.run.as_mut().map(|run| run.as_mut().poll(context)) {
            (self.run, self.ending) = (None, Some(ending));
        }
    }

    fn take_note(&mut self) -> Option<Event<O>> {
        let note = lock(&self.outbox.0).notes.pop_front()?;
        Some(match note {
            Event::Text(text) => Event::Text(text),
            Event::Thinking(text) => Event::Thinking(text),
            Event::Output(json) => {
                self.draft += &json;
                Event::Output(json)
            }
            Event::ToolCall(call) => Event::ToolCall(call),
            Event::ToolResult(result) => Event::ToolResult(result),
            Event::Retry(reason) => {
                (self.draft, self.preview) = (String::new(), None);
                Event::Retry(reason)
            }
            Event::Done(result) => match result.output {},
        })
    }
}

impl Outbox {
    fn is_cancelled(&self) -> bool {
        lock(&self.0).is_cancelled
    }
}

impl<O: 'static> Stream for RunStream<O> {
    type Item = Result<Event<O>, Error>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let event = self.take_note().or_else(|| {
            self.advance(context);
            self.take_note()
        });
        match event {
            Some(event) => Poll::Ready(Some(Ok(event))),
            None if self.run.is_some() => Poll::Pending,
            None => Poll::Ready(self.ending.take().map(|ending| ending.map(RunResult::new).map(Event::Done))),
        }
    }
}

impl<O> std::fmt::Debug for RunStream<O> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("RunStream").finish_non_exhaustive()
    }
}
