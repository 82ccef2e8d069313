//! A workflow for an engine such as Temporal, which knows only how to drive an agent's run.
//!
//! The engine gets a run of one call, whose tool is the workflow.

use std::sync::Arc;

use serde_json::{Value, json};

use super::checkpoint::unusable;
use super::tool::{into_error, saved};
use super::{State, Workflow};
use crate::model::{Request, Response};
use crate::run::{Action, Record};
use crate::{Agent, Error, ErrorKind, IntoDeps, Model, RunContext, RunState, Tool, ToolOutput};

const CALL: &str = "workflow";

impl<S: State, D: Send + Sync + 'static> Workflow<S, D> {
    /// For an engine that drives the workflow itself: a run to drive as it would an agent's.
    pub fn begin(&self, prompt: &str, state: S) -> Result<RunState, Error> {
        let mut run = RunState::of_call(CALL, true);
        let first = self.0.first_entry(Arc::clone(&run.id), prompt, &Arc::new(state))?;
        run.apply(Record::Started(vec![0]))?;
        run.apply(Record::Saved { call: 0, step: None, data: saved(&first)? })?;
        Ok(run)
    }

    /// For such an engine: does one action of that run, like [`Run::perform`](crate::Run::perform).
    pub async fn perform(
        &self,
        run: RunState,
        action: Action,
        deps: impl IntoDeps<D>,
    ) -> Result<Vec<Record>, Error> {
        let (workflow, deps) = (self.clone(), deps.into_deps());
        let call = move |ctx: RunContext<D>, _: Value| {
            let workflow = workflow.clone();
            async move {
                let start = || Err(unusable("its run never started".to_owned()));
                let state = workflow.run_inside(&ctx, CALL, start).await?.map_err(into_error)?;
                Ok(ToolOutput::text(serde_json::to_string(&state)?))
            }
        };
        let tool = Tool::from_schema(CALL, "Runs it.", json!({"type": "object"}), call).nesting();
        let agent = Agent::<D>::builder().model(NoModel).tool(tool).build()?;
        agent.resume(run, deps).perform(action).await
    }

    /// For such an engine: the last state of a run that is at [`Action::Finish`].
    pub fn finish(&self, run: &RunState) -> Result<S, Error> {
        let result = run.only_result().ok_or_else(|| Error::config("the run has not ended"))?;
        crate::decode::from_checked(&result.content).map_err(|error| {
            Error::new(ErrorKind::Storage, format!("the last state cannot be read: {error}"))
        })
    }
}

struct NoModel;

impl Model for NoModel {
    fn name(&self) -> &str {
        CALL
    }

    async fn request(&self, _: Request<'_>) -> Result<Response, Error> {
        Err(Error::config("a workflow has no model of its own to ask"))
    }
}
