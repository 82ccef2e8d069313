//! Follows runs as they go, so that what they did is known even after a panic or a timeout.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use typed_agent::run::{CallOutcome, Journal, Record};
use typed_agent::{Error, Message, Run, RunState, Usage};

use crate::Call;

/// What one run of a case did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trace {
    /// The calls that ran, in the order in which the model wrote them.
    pub calls: Vec<Call>,
    /// What was spent. A judge's requests are not part of it.
    pub usage: Usage,
    /// How long it took, without the checks.
    pub latency: Duration,
    /// The conversation.
    pub messages: Vec<Message>,
}

/// Collects the [`Trace`] of the agents that a function runs. See
/// [`Eval::run_fn`](crate::Eval::run_fn).
#[derive(Clone, Debug)]
pub struct Recorder(Arc<Mutex<Vec<Follower>>>);

impl Recorder {
    pub(crate) fn new() -> Self {
        Self(Arc::default())
    }

    /// Makes `run` part of the trace. Several runs follow each other there.
    pub fn record<D: Send + Sync + 'static, O: Send + 'static>(&self, run: Run<D, O>) -> Run<D, O> {
        let follower = Follower::default();
        lock(&self.0).push(follower.clone());
        run.journal(follower)
    }

    pub(crate) fn trace(&self, latency: Duration) -> Trace {
        let mut trace = Trace { latency, ..Trace::default() };
        for follower in lock(&self.0).iter() {
            let run = lock(&follower.0);
            trace.calls.extend(run.calls.values().cloned());
            if let Some(state) = &run.state {
                trace.usage += state.usage();
                trace.messages.extend(state.to_history());
            }
        }
        trace
    }
}

/// A journal that keeps a copy of its run in memory.
#[derive(Clone, Debug, Default)]
struct Follower(Arc<Mutex<FollowedRun>>);

#[derive(Debug, Default)]
struct FollowedRun {
    state: Option<RunState>,
    /// By the position of the reply, and of the call in it.
    calls: BTreeMap<(usize, usize), Call>,
}

impl Journal for Follower {
    fn append<'a>(&'a self, _: u64, record: &'a Record) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async { lock(&self.0).follow(record) })
    }
}

impl FollowedRun {
    fn follow(&mut self, record: &Record) -> Result<(), Error> {
        let Some(state) = &mut self.state else {
            self.state = Some(RunState::replay([record.clone()])?);
            return Ok(());
        };
        let reply = state.messages().len();
        match record {
            // A call counts from its start, since one that crashes or hangs never reports an end.
            Record::Started(indices) => {
                let started =
                    |index: &usize| Some(((reply, *index), Call::of(state.call(*index)?.0)));
                self.calls.extend(indices.iter().filter_map(started));
            }
            Record::Ran { call, outcome } if never_reached_its_tool(outcome) => {
                self.calls.remove(&(reply, *call));
            }
            _ => {}
        }
        state.apply(record.clone())
    }
}

fn never_reached_its_tool(outcome: &CallOutcome) -> bool {
    matches!(
        outcome,
        CallOutcome::Malformed(_) | CallOutcome::Unknown(_) | CallOutcome::NeedsApproval
    )
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
