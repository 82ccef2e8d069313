//! A run as a stream of events.
//!
//! There is no task and no channel: the stream polls the driver, which waits until its events
//! have been taken. So a slow consumer slows the run, and dropping the stream cancels it.

use std::any::Any;
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::future::{BoxFuture, poll_fn};
use futures_util::{Stream, StreamExt};

use super::RunResult;
use super::alarm::Alarm;
use super::driver::{self, Finished};
use super::outbox::{Note, Outbox};
use super::setup::Setup;
use crate::preview::{Preview, Scanner};
use crate::{Error, ToolCall, ToolResult};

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
    /// Taken from the outbox, and not yet given out.
    notes: VecDeque<Note>,
    alarm: Alarm,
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
        let (notes, alarm) = (VecDeque::new(), Alarm::new());
        Self {
            run,
            ending: None,
            outbox,
            notes,
            alarm,
            draft: String::new(),
            preview: None,
            is_wrapped,
            output: PhantomData,
        }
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
        self.outbox.cancel();
        self.alarm.ring();
        self.advance();
        self.ending.take().unwrap_or_else(|| Err(driver::cancelled())).map(RunResult::new)
    }

    fn advance(&mut self) {
        let (Some(run), Some(mut context)) = (&mut self.run, self.alarm.rung()) else { return };
        if let Poll::Ready(ending) = run.as_mut().poll(&mut context) {
            (self.run, self.ending) = (None, Some(ending));
        }
        self.outbox.take(&mut self.notes);
    }

    fn take_note(&mut self) -> Option<Event<O>> {
        let note = self.notes.pop_front()?;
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

impl<O: 'static> Stream for RunStream<O> {
    type Item = Result<Event<O>, Error>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        if self.notes.is_empty() {
            self.advance();
        }
        match self.take_note() {
            Some(event) => Poll::Ready(Some(Ok(event))),
            None if self.run.is_some() => {
                self.alarm.forward_to(context.waker());
                Poll::Pending
            }
            None => Poll::Ready(self.ending.take().map(|ending| ending.map(RunResult::new).map(Event::Done))),
        }
    }
}

impl<O> std::fmt::Debug for RunStream<O> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("RunStream").finish_non_exhaustive()
    }
}
