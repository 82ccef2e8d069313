//! A workflow's run before it starts, and the three ways to start it.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use futures_util::future::{BoxFuture, ready};
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};
use tokio::sync::{Mutex, mpsc};
use tracing::Instrument;

use super::checkpoint::Entry;
use super::error::Stop;
use super::held::Held;
use super::node::Node;
use super::recorder::Recorder;
use super::scope::Scope;
use super::walker::{Events, Walk, Walker, not_given};
use super::{
    Checkpoint, Plan, State, Workflow, WorkflowError, WorkflowEvent, WorkflowJournal,
    WorkflowResult,
};
use crate::agent::block_on;
use crate::agent::nesting::Pace;
use crate::{Budget, Dep, Error, Limits};

/// A run that has not started. Set its options, then await it, [`stream`](Self::stream) it, or run
/// it [`blocking`](Self::blocking). Dropping its future or stream cancels the steps under way.
#[must_use = "a run does nothing until it is awaited, streamed or run blocking"]
pub struct WorkflowRun<S, D = ()> {
    workflow: Workflow<S, D>,
    prompt: String,
    state: S,
    checkpoint: Checkpoint,
    deps: Dep<D>,
    limits: Limits,
    journals: Vec<Box<dyn WorkflowJournal>>,
    /// Set if the workflow is a tool.
    pub(super) caller: Option<Caller>,
}

/// What a workflow takes from the run that has called it.
pub(super) struct Caller {
    pub budget: Budget,
    pub pace: Pace,
}

type Ended<S> = Result<WorkflowResult<S>, WorkflowError<S>>;

impl<S: State, D: Send + Sync + 'static> WorkflowRun<S, D> {
    pub(super) fn new(
        workflow: Workflow<S, D>,
        prompt: String,
        state: S,
        checkpoint: Checkpoint,
        deps: Dep<D>,
    ) -> Self {
        // Loops and lists are finite and each agent has its own limits, so every run ends without
        // one here.
        let limits = Limits::default().requests(u32::MAX);
        Self {
            workflow,
            prompt,
            state,
            checkpoint,
            deps,
            limits,
            journals: Vec::new(),
            caller: None,
        }
    }

    /// Limits on all the agents together, counting what was spent before a resumption. By default
    /// only each agent's own apply.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Saves each step before the workflow goes on. The journal of a resumed run receives only the
    /// records after those of its checkpoint.
    pub fn journal(mut self, journal: impl WorkflowJournal) -> Self {
        self.journals.push(Box::new(journal));
        self
    }

    /// Runs it as a stream that ends with [`WorkflowEvent::Done`] or an error. The workflow
    /// moves only while the stream is polled.
    pub fn stream(self) -> BoxStream<'static, Result<WorkflowEvent<S>, WorkflowError<S>>> {
        let (events, mut receiver) = mpsc::channel(1);
        // The end goes through the channel as well, so that it cannot overtake an event.
        let work = async move {
            let sender = events.clone();
            let send: Events = Arc::new(move |event| {
                let sender = sender.clone();
                // The receiver lives as long as this future does.
                Box::pin(async move { drop(sender.send(Ok(event.retype())).await) })
            });
            let end = self.drive(Some(send)).await;
            events.send(end.map(WorkflowEvent::Done)).await.ok();
        };
        let received = stream::poll_fn(move |context| receiver.poll_recv(context));
        stream::select(received, work.into_stream().filter_map(|()| ready(None))).boxed()
    }

    /// Runs it on this thread, in a program with no async runtime. Inside a runtime it is an error.
    pub fn blocking(self) -> Ended<S> {
        let (state, checkpoint) = (self.state.clone(), self.checkpoint.clone());
        block_on(self.drive(None))
            .map_err(|error| WorkflowError::new(Stop { step: None, error }, state, checkpoint))?
    }

    pub(super) async fn drive(self, events: Option<Events>) -> Ended<S> {
        let Self { workflow, prompt, state, checkpoint, deps, limits, journals, caller } = self;
        let (plan, is_new) = (workflow.0, checkpoint.records().is_empty());
        let mut progress = checkpoint.progress();
        let is_tool = caller.is_some();
        let (outer_budget, pace, still_waiting) = match caller {
            // The caller's run holds the decisions, and the steps' journals go on in it.
            Some(Caller { budget, pace }) => (Some(budget), pace, HashSet::new()),
            None => {
                let waiting = Checkpoint::restart_journals(&mut progress, !journals.is_empty());
                (None, Pace::Freely, waiting)
            }
        };
        let budget = Budget::nested(limits, checkpoint.usage(), outer_budget);
        let run_id = checkpoint.run_id().unwrap_or_else(crate::id::new_id);
        let recorder = Arc::new(Recorder { checkpoint: Mutex::new(checkpoint), journals, budget });
        let walk = &Walk {
            run_id,
            prompt: prompt.into(),
            progress,
            still_waiting,
            histories: Default::default(),
            recorder: Arc::clone(&recorder),
            events,
            pace,
        };
        let walker = Walker { walk, setters: &plan.setters, deps };
        let mut scope = Scope::new(Arc::new(state));

        let name = plan.shape.name();
        let span = tracing::info_span!(
            "invoke_workflow",
            otel.name = format!("invoke_workflow {name}"),
            gen_ai.operation.name = "invoke_workflow",
            gen_ai.workflow.name = name,
            otel.status_code = tracing::field::Empty,
            error.type = tracing::field::Empty,
        );
        let walked = async {
            begin(&plan, walk, &scope.state, is_new)
                .await
                .map_err(|error| Stop { step: None, error })?;
            walker.walk(&plan.root, String::new(), &mut scope).await
        };
        let walked = walked.instrument(span.clone()).await;
        crate::agent::record_error(&span, walked.as_ref().err().map(|stop| &stop.error));
        let state = Arc::unwrap_or_clone(scope.state);
        match walked {
            Ok(_) => {
                Ok(WorkflowResult { state, usage: recorder.budget.usage(), loops: scope.loops })
            }
            Err(stop) => {
                let mut checkpoint = std::mem::take(&mut *recorder.checkpoint.lock().await);
                // An agent's run is still open here if the journal failed.
                let suspended = if is_tool { Ok(()) } else { checkpoint.suspend_open_runs() };
                let stop = suspended.map_or_else(|error| Stop { step: None, error }, |()| stop);
                Err(WorkflowError::new(stop, state, checkpoint))
            }
        }
    }
}

async fn begin<S: State, D>(
    plan: &Plan<S, D>,
    walk: &Walk,
    state: &Arc<S>,
    is_new: bool,
) -> Result<(), Error> {
    if tokio::runtime::Handle::try_current().is_err() {
        return Err(Error::config(
            "a workflow must be awaited on a tokio runtime; without one, use `.blocking()`",
        ));
    }
    if !is_new {
        return Ok(());
    }
    walk.recorder.record(plan.first_entry(Arc::clone(&walk.run_id), &walk.prompt, state)?).await
}

impl<S: State, D> Plan<S, D> {
    pub(super) fn first_entry(
        &self,
        id: Arc<str>,
        prompt: &str,
        state: &Arc<S>,
    ) -> Result<Entry, Error> {
        if let Node::Given(check, _) = &self.root {
            check(state).map_err(not_given)?;
        }
        Ok(Entry::Started {
            id,
            workflow: self.shape.name().to_owned(),
            outline: self.shape.outline(),
            prompt: prompt.to_owned(),
            state: Held::new(Arc::clone(state), self.is_same_state).for_record(),
        })
    }
}

impl<S: State, D: Send + Sync + 'static> IntoFuture for WorkflowRun<S, D> {
    type Output = Ended<S>;
    type IntoFuture = BoxFuture<'static, Ended<S>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.drive(None))
    }
}

impl<S, D> fmt::Debug for WorkflowRun<S, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("WorkflowRun").field(&self.workflow).finish()
    }
}
