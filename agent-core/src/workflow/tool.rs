//! A workflow as an agent's tool. Its records go into that agent's run.

use std::error::Error as _;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::checkpoint::{Entry, unusable};
use super::run::Caller;
use super::steps::ForModel;
use super::walker::Events;
use super::{
    Checkpoint, State, Workflow, WorkflowError, WorkflowEvent, WorkflowJournal, WorkflowRecord,
};
use crate::agent::giving_up::{effects, given_up, stopped_at};
use crate::agent::nested::reporter;
use crate::agent::nesting::{Nesting, Outer, Pace, Unfinished};
use crate::run::Inside;
use crate::{Error, ErrorKind, IntoToolOutput, RunContext, Tool, ToolError};

impl<S: State, D: Send + Sync + 'static> Workflow<S, D> {
    /// This workflow as an agent's tool, on the same dependencies, usage and limits.
    ///
    /// `start` makes the prompt and the first state from the model's arguments, and `finish` picks
    /// what the model reads of the last state. The steps are streamed and saved with the agent's, and
    /// their pauses pause its run.
    pub fn as_tool<A, R>(
        &self,
        name: impl Into<String>,
        description: impl Into<String>,
        start: impl Fn(A) -> (String, S) + Send + Sync + 'static,
        finish: impl Fn(S) -> R + Send + Sync + 'static,
    ) -> Tool<D>
    where
        A: DeserializeOwned + JsonSchema + Send + 'static,
        R: IntoToolOutput,
    {
        let name = name.into();
        let shared = Arc::new((self.clone(), name.clone(), start, finish));
        let call = move |ctx, arguments| {
            let shared = Arc::clone(&shared);
            async move {
                let (workflow, name, start, finish) = &*shared;
                let ended = workflow.run_inside(&ctx, name, || Ok(start(arguments))).await?;
                ended.map(finish).map_err(for_model)
            }
        };
        let tool = Tool::new(name, description, call).nesting();
        if self.0.root.needs_approval() { tool.may_need_approval() } else { tool }
    }

    /// Begins the workflow inside a call, or goes on from where that call had come.
    pub(super) async fn run_inside(
        &self,
        ctx: &RunContext<D>,
        name: &str,
        start: impl FnOnce() -> Result<(String, S), Error>,
    ) -> Result<Result<S, WorkflowError<S>>, ToolError> {
        let nesting = Nesting::of(ctx);
        let inside = nesting.map(Nesting::take_inside).filter(|inside| !inside.saved.is_empty());
        let mut run = match inside {
            Some(inside) => self.resume(checkpoint_of(inside)?, ctx.deps.clone())?,
            None => {
                let (prompt, state) = start()?;
                self.run_with(prompt, state, ctx.deps.clone())
            }
        };
        let pace = nesting.map_or(Pace::Freely, |nesting| nesting.pace.clone());
        let is_one_step = matches!(pace, Pace::Only(..));
        run.caller = Some(Caller { budget: ctx.budget(), pace });
        if let Some(nesting) = nesting {
            run = run.journal(nesting.outer.clone());
        }
        match (run.drive(events(ctx, name)).await, nesting) {
            // Other steps may be under way elsewhere, so the engine ends the call by itself.
            (Ok(_), _) if is_one_step => Err(Unfinished.into()),
            (Err(error), Some(nesting)) if error.kind() == ErrorKind::Paused => {
                if !is_one_step {
                    nesting.outer.settle().await?;
                }
                Err(Unfinished.into())
            }
            (ended, _) => Ok(ended.map(|result| result.state)),
        }
    }
}

impl WorkflowJournal for Outer {
    fn append<'a>(&'a self, record: &'a WorkflowRecord) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            match &record.entry {
                Entry::Advanced { path, record, .. } => self.record(path, record.clone()).await,
                entry @ (Entry::Started { .. } | Entry::Finished { .. }) => {
                    self.save(entry.path().map(str::to_owned), saved(entry)?).await
                }
                // The outer run has the step's state from its records.
                Entry::Suspended { .. } | Entry::Resumed { .. } | Entry::Failed { .. } => Ok(()),
            }
        })
    }
}

pub(super) fn saved(entry: &Entry) -> Result<Value, Error> {
    entry.check_storable()?;
    serde_json::to_value(entry).map_err(|error| Error::new(ErrorKind::Storage, error.to_string()))
}

fn checkpoint_of(Inside { runs, saved, .. }: Inside) -> Result<Checkpoint, Error> {
    let ended: Result<Vec<Entry>, _> = saved.into_iter().map(serde_json::from_value).collect();
    let ended = ended.map_err(|error| unusable(error.to_string()))?;
    let open = runs.into_iter().map(|(path, run)| Entry::Suspended {
        path,
        author: String::new(),
        run: Box::new(run),
    });
    Ok(Checkpoint::of_entries(ended.into_iter().chain(open)))
}

/// A step's start is the call's progress, and its agent's events come under the step's name.
fn events<D: 'static>(ctx: &RunContext<D>, name: &str) -> Option<Events> {
    let (report, ctx) = (reporter(ctx, name)?, ctx.clone());
    Some(Arc::new(move |event| match event {
        WorkflowEvent::Agent { author, path, event } => report(event.inside(&author, &path)),
        WorkflowEvent::StepStarted { author, .. } => {
            ctx.progress(author);
            Box::pin(async {})
        }
        _ => Box::pin(async {}),
    }))
}

/// The model reads of a step that gave up, with what the others had done, so that it does not ask
/// for that again. Any other error ends its run.
fn for_model<S>(error: WorkflowError<S>) -> ToolError {
    let words = error.error().source().and_then(|source| source.downcast_ref::<ForModel>());
    let words = words.map(|words| words.0.clone());
    let Some(reason) = words.or_else(|| given_up(error.error())) else {
        return into_error(error).into();
    };
    let (stop, checkpoint) = error.into_parts();
    let mut done = Vec::new();
    for record in checkpoint.records() {
        if let Entry::Finished { author, .. } = &record.entry
            && !done.contains(author)
        {
            done.push(author.clone());
        }
    }
    done.extend(checkpoint.open_runs().flat_map(effects));
    ToolError::failed(stopped_at(&stop.step.unwrap_or_default(), &done, &reason))
}

pub(super) fn into_error<S>(error: WorkflowError<S>) -> Error {
    let (stop, _) = error.into_parts();
    match stop.step {
        Some(step) => stop.error.with_advice(&format!("that was in the step `{step}`")),
        None => stop.error,
    }
}
