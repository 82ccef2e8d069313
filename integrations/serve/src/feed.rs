//! An agent's run as a stream of updates.

use std::any::TypeId;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_util::{Stream, StreamExt};
use serde::Serialize;
use serde_json::Value;
use typed_agent::run::Waiting;
use typed_agent::{Error, ErrorKind, Event, RunResult, RunState, RunStream};

use crate::adapter::{Adapter, Updates};
use crate::failure::Failure;
use crate::update::{Scoped, Update};

/// An output that is served as JSON, or for a `String` as text.
pub trait Output: Serialize + Send + 'static {}

impl<O: Serialize + Send + 'static> Output for O {}

pub(crate) fn is_text<O: 'static>() -> bool {
    TypeId::of::<O>() == TypeId::of::<String>()
}

type Resume<O> = Box<dyn Fn(RunState) -> RunStream<O> + Send>;

/// Who decides on the calls of a run that pauses.
pub(crate) enum Decider<O> {
    /// A user, who approves calls, but cannot know how an interrupted one ended.
    User,
    /// The developer, who decides on any call.
    Developer,
    /// Nobody: calls that need approval are denied, and this resumes the run.
    Nobody(Resume<O>),
}

pub(crate) struct Feed<O> {
    events: RunStream<O>,
    adapter: Adapter,
    decider: Decider<O>,
    ready: Updates,
    pace: Pace,
}

/// Says when something that is sent whole has grown enough to be sent again, so that all the copies
/// together stay in proportion to it.
#[derive(Default)]
pub(crate) struct Pace {
    sent: usize,
    unsent: usize,
}

impl Pace {
    pub fn is_due_after(&mut self, bytes: usize) -> bool {
        self.unsent += bytes;
        let is_due = self.unsent > self.sent / 16;
        if is_due {
            self.sent += std::mem::take(&mut self.unsent);
        }
        is_due
    }
}

impl<O: Output> Feed<O> {
    /// `ready` comes before the run's own updates.
    pub fn new(
        events: RunStream<O>,
        adapter: Adapter,
        decider: Decider<O>,
        ready: Updates,
    ) -> Self {
        Self { events, adapter, decider, ready, pace: Pace::default() }
    }

    fn follow(&mut self, event: Event<O>) {
        match event {
            Event::Done(result) => self.finish(result),
            Event::Output(json) => {
                if self.pace.is_due_after(json.len()) && !is_text::<O>() {
                    self.adapter.draft(self.events.preview_json().clone(), &mut self.ready);
                }
            }
            event => {
                if let Event::Retry(_) = event {
                    self.pace = Pace::default();
                }
                self.adapter.event(event, &mut self.ready);
            }
        }
    }

    fn finish(&mut self, result: RunResult<O>) {
        let output = match serde_json::to_value(&result.output) {
            Ok(Value::String(text)) if is_text::<O>() => {
                self.adapter.settle_text(text, &mut self.ready);
                None
            }
            Ok(value) => Some(value),
            Err(error) => return self.fail(Failure::new(ErrorKind::Config, error)),
        };
        self.ready.extend(result.citations().map(|source| Update::Source(source.clone()).into()));
        self.ready.push_back(Update::Finished { output, usage: result.usage }.into());
    }

    fn stop(&mut self, error: Error) {
        let Some(state) = error.state().filter(|_| error.kind() == ErrorKind::Paused) else {
            return self.fail(Failure::new(error.kind(), error));
        };
        let pending = state.pending();
        let has = |waiting| pending.iter().any(|pending| pending.waiting == waiting);
        match &self.decider {
            Decider::User | Decider::Nobody(_) if has(Waiting::Interrupted) => {
                self.fail(Failure::new(error.kind(), error));
            }
            Decider::Nobody(_) if has(Waiting::Result) => {
                self.fail(Failure::new(error.kind(), error))
            }
            Decider::Nobody(resume) => match deny_all(state.clone()) {
                Ok(state) => self.events = resume(state),
                Err(error) => self.fail(Failure::new(error.kind(), error)),
            },
            Decider::User | Decider::Developer => {
                let calls = self.adapter.open_calls(state, &mut self.ready);
                self.adapter.withdraw_draft(&mut self.ready);
                self.ready.push_back(Update::Paused { calls, usage: state.usage() }.into());
            }
        }
    }

    fn fail(&mut self, failure: Failure) {
        self.adapter.withdraw_draft(&mut self.ready);
        self.ready.push_back(Update::Failed(failure).into());
    }
}

fn deny_all(mut state: RunState) -> Result<RunState, Error> {
    for pending in state.pending() {
        state.deny(
            &pending.call.id,
            "It needs a person's approval or answer, which this chat cannot ask for.",
        )?;
    }
    Ok(state)
}

impl<O: Output> Stream for Feed<O> {
    type Item = Scoped;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Scoped>> {
        while self.ready.is_empty() {
            match ready!(self.events.poll_next_unpin(context)) {
                Some(Ok(event)) => self.follow(event),
                Some(Err(error)) => self.stop(error),
                None => break,
            }
        }
        Poll::Ready(self.ready.pop_front())
    }
}
