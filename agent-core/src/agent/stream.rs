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
use serde_json::Value;

use super::driver::{self, Finished};
use super::event_queue::EventQueue;
use super::setup::Setup;
use super::wake_flag::WakeFlag;
use super::{Event, InnerEvent, RunResult};
use crate::Error;
use crate::preview::{Preview, Scanner};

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
    events: Arc<EventQueue>,
    /// Taken from the events, and not yet given out.
    notes: VecDeque<InnerEvent>,
    woken: WakeFlag,
    /// The output's JSON, as far as the events that were taken go.
    draft: String,
    preview: Option<(Scanner, Box<dyn Any + Send>)>,
    json_preview: Option<(Scanner, Value)>,
    is_wrapped: bool,
    output: PhantomData<fn() -> O>,
}

impl<O: 'static> RunStream<O> {
    pub(super) fn new(mut setup: Setup) -> Self {
        let events = Arc::new(EventQueue::default());
        let (watched, mut own_signal) = (events.clone(), setup.cancel.take());
        setup.cancel = Some(Box::pin(poll_fn(move |context| match &mut own_signal {
            _ if watched.is_cancelled() => Poll::Ready(()),
            Some(signal) => signal.as_mut().poll(context),
            None => Poll::Pending,
        })));
        setup.events = Some(events.clone());
        let woken = WakeFlag::new();
        events.wake_on_progress(woken.waker());
        let output = setup.blueprint.output.as_ref();
        let is_wrapped = output.is_some_and(|output| match setup.mode() {
            Ok(Some(crate::OutputMode::Tool)) => {
                matches!(output.tools(), [only] if only.is_wrapped)
            }
            _ => output.whole.is_wrapped,
        });
        let run = Some(driver::drive(setup));
        let notes = VecDeque::new();
        Self {
            run,
            ending: None,
            events,
            notes,
            woken,
            draft: String::new(),
            preview: None,
            json_preview: None,
            is_wrapped,
            output: PhantomData,
        }
    }

    /// The next event, with no need to import a stream trait.
    pub async fn next(&mut self) -> Option<Result<Event<O>, Error>> {
        StreamExt::next(self).await
    }

    /// A typed view of the structured output so far. It is not validated, and [`Event::Retry`]
    /// empties it.
    pub fn preview(&mut self) -> &O::Partial
    where
        O: Preview,
    {
        let fresh = || (Scanner::new(self.is_wrapped), Box::new(O::Partial::default()) as _);
        let (scanner, partial) = self.preview.get_or_insert_with(fresh);
        let partial =
            partial.downcast_mut::<O::Partial>().expect("the preview has the output's type");
        scanner.read(&self.draft, partial);
        partial
    }

    /// Like [`preview`](Self::preview), as JSON and for an output of any type. A value that has not
    /// come yet is `null`.
    pub fn preview_json(&mut self) -> &Value {
        let fresh = || (Scanner::new(self.is_wrapped), Value::Null);
        let (scanner, partial) = self.json_preview.get_or_insert_with(fresh);
        scanner.read(&self.draft, partial);
        partial
    }

    /// Stops the run. Unless it had just finished, this gives a `Cancelled` error with the messages
    /// so far.
    pub fn cancel(mut self) -> Result<RunResult<O>, Error> {
        self.events.cancel();
        self.woken.set();
        self.advance();
        self.ending.take().unwrap_or_else(|| Err(driver::cancelled())).map(RunResult::new)
    }

    fn advance(&mut self) {
        let (Some(run), Some(mut context)) = (&mut self.run, self.woken.take()) else { return };
        if let Poll::Ready(ending) = run.as_mut().poll(&mut context) {
            (self.run, self.ending) = (None, Some(ending));
        }
        self.events.take(&mut self.notes);
    }

    #[inline]
    fn take_note(&mut self) -> Option<Event<O>> {
        let note = self.notes.pop_front()?;
        match &note {
            Event::Output(json) => self.draft += json,
            Event::Retry(_) => {
                self.draft.clear();
                self.preview = None;
                self.json_preview = None;
            }
            _ => {}
        }
        Some(note.retype().unwrap_or_else(|result| match result.output {}))
    }

    /// Runs to the end, and hands each event before it to `report`.
    pub(crate) async fn forward<F: Future<Output = ()>>(
        mut self,
        report: impl Fn(InnerEvent) -> F,
    ) -> Result<RunResult<O>, Error> {
        loop {
            let event = self.next().await.unwrap_or_else(|| Err(driver::cancelled()))?;
            match event.retype() {
                Ok(event) => report(event).await,
                Err(result) => return Ok(result),
            }
        }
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
                self.woken.forward_to(context.waker());
                Poll::Pending
            }
            None => Poll::Ready(
                self.ending.take().map(|ending| ending.map(RunResult::new).map(Event::Done)),
            ),
        }
    }
}

impl<O> std::fmt::Debug for RunStream<O> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("RunStream").finish_non_exhaustive()
    }
}
