//! A workflow's run before it starts, and the three ways to start it.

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
use super::recorder::Recorder;
use super::scope::Scope;
use super::walker::{Events, Walker};
use super::{
    Checkpoint, Plan, State, Workflow, WorkflowError, WorkflowEvent, WorkflowJournal,
    WorkflowResult,
};
use crate::agent::block_on;
use crate::{Budget, Dep, Error, ErrorKind, Limits};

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
        Self { workflow, prompt, state, checkpoint, deps, limits, journals: Vec::new() }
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
            let end = self.drive(Some(&events)).await;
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

    async fn drive(self, events: Option<&Events<S>>) -> Ended<S> {
        let Self { workflow: Workflow(plan), prompt, state, checkpoint, deps, limits, journals } =
            self;
        let (progress, is_new) = (checkpoint.progress(), checkpoint.records().is_empty());
        let budget = Budget::nested(limits, checkpoint.usage(), None);
        let run_id = checkpoint.run_id().unwrap_or_else(crate::id::new_id);
        let recorder = Arc::new(Recorder { checkpoint: Mutex::new(checkpoint), journals, budget });
        let walker = Walker {
            setters: &plan.setters,
            run_id,
            deps,
            prompt: prompt.into(),
            progress,
            recorder: &recorder,
            events,
        };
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
        let walk = async {
            begin(&plan, &walker, &scope.state, is_new)
                .await
                .map_err(|error| Stop { step: None, error })?;
            walker.walk(&plan.root, String::new(), &mut scope).await
        };
        let walked = walk.instrument(span.clone()).await;
        crate::agent::record_error(&span, walked.as_ref().err().map(|stop| &stop.error));
        let state = Arc::unwrap_or_clone(scope.state);
        match walked {
            Ok(_) => {
                Ok(WorkflowResult { state, usage: recorder.budget.usage(), loops: scope.loops })
            }
            Err(stop) => {
                let mut checkpoint = std::mem::take(&mut *recorder.checkpoint.lock().await);
                // An agent's run is still open here if the journal failed.
                let stop = checkpoint
                    .suspend_open_runs()
                    .map_or_else(|error| Stop { step: None, error }, |()| stop);
                Err(WorkflowError::new(stop, state, checkpoint))
            }
        }
    }
}

async fn begin<S: State, D>(
    plan: &Plan<S, D>,
    walker: &Walker<'_, S, D>,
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
    (plan.check_given)(state)
        .map_err(|error| error.into_run_error(ErrorKind::Config, "the check of `given`"))?;
    let state = Held::new(Arc::clone(state), plan.is_same_state).for_record();
    let (workflow, outline) = (plan.shape.name().to_owned(), plan.shape.outline());
    let (id, prompt) = (Arc::clone(&walker.run_id), walker.prompt.to_string());
    walker.recorder.record(Entry::Started { id, workflow, outline, prompt, state }).await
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
