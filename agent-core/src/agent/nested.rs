//! An agent inside another's run: as a tool, or as a step of a workflow.

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::event_queue::EventQueue;
use super::giving_up::{at_dead_end, given_up};
use super::nesting::{Nesting, Pace, Unfinished};
use super::{Agent, InnerEvent, Run, RunResult, driver};
use crate::{Error, ErrorKind, RunContext, RunState, Tool, ToolError};

/// Where the events of an inner run go.
pub(crate) type Reporter = Box<dyn Fn(InnerEvent) -> BoxFuture<'static, ()> + Send + Sync>;

/// Passes events on to the stream of the run that called the tool `name`, if it has one.
pub(crate) fn reporter<D: ?Sized + 'static>(ctx: &RunContext<D>, name: &str) -> Option<Reporter> {
    EventQueue::of(ctx)?;
    let (ctx, name) = (ctx.clone(), name.to_owned());
    Some(Box::new(move |event| {
        let (ctx, name) = (ctx.clone(), name.clone());
        Box::pin(async move {
            if let Some(events) = EventQueue::of(&ctx) {
                events.nest(&name, ctx.call_id().unwrap_or_default(), event).await;
            }
        })
    }))
}

impl<D: Send + Sync + 'static, O: Send + 'static> Run<D, O> {
    /// Goes as far as `pace` lets an inner run. `None` if that is not to its end.
    pub(crate) async fn advance(
        self,
        pace: &Pace,
        report: Option<Reporter>,
    ) -> Result<Option<RunResult<O>>, Error> {
        let action = match (pace, self.setup.resumed().map(RunState::next)) {
            (Pace::Only(_, action), _) => Some(action.clone()),
            (Pace::BeginAndEnd, Some(Err(error))) if error.kind() != ErrorKind::Paused => {
                return Err(error.with_state(self.begin()?));
            }
            (Pace::BeginAndEnd, _) if !self.setup.resumed().is_some_and(RunState::is_done) => None,
            _ => {
                return match report {
                    Some(report) => self.stream().forward(report).await.map(Some),
                    None => self.await.map(Some),
                };
            }
        };
        Box::pin(driver::step_once(self.setup, action)).await.map(|()| None)
    }
}

impl<D: Send + Sync + 'static, O: Serialize + Send + 'static> Agent<D, O> {
    /// This agent as another's tool, on the same dependencies, usage and limits.
    ///
    /// Its steps are streamed and saved with the outer run's, and its pauses pause that run. If it
    /// gives up, the outer model reads why. With a [`timeout`](Tool::timeout) the call is a single
    /// step instead, which cannot pause.
    pub fn as_tool(&self, name: impl Into<String>, description: impl Into<String>) -> Tool<D> {
        #[derive(Deserialize, JsonSchema)]
        struct Delegation {
            /// The task, with all that is needed to do it.
            prompt: String,
        }
        let (agent, name) = (self.clone(), name.into());
        let own_name = name.clone();
        let delegate =
            move |ctx, Delegation { prompt }| agent.clone().delegate(ctx, prompt, own_name.clone());
        let tool = Tool::new(name, description, delegate).nesting();
        if self.needs_approval() { tool.may_need_approval() } else { tool }
    }

    async fn delegate(
        self,
        ctx: RunContext<D>,
        prompt: String,
        name: String,
    ) -> Result<O, ToolError> {
        let nesting = Nesting::of(&ctx);
        let earlier = nesting.and_then(|nesting| nesting.take_inside().runs.into_values().next());
        if let Some(reason) = earlier.as_ref().and_then(at_dead_end) {
            return Err(ToolError::failed(reason));
        }
        let run = match earlier {
            Some(state) => self.resume(state, ctx.deps.clone()),
            None => self.run_with(prompt, ctx.deps.clone()),
        };
        let mut run = run.budget(&ctx.budget());
        run.setup.state.clone_from(&ctx.position.state);
        if let Some(nesting) = nesting {
            run = run.journal(nesting.outer.clone());
        }
        let pace = nesting.map_or(&Pace::Freely, |nesting| &nesting.pace);
        match run.advance(pace, reporter(&ctx, &name)).await {
            Ok(Some(result)) => Ok(result.output),
            Ok(None) => Err(Unfinished.into()),
            Err(error) if let Some(report) = given_up(&error) => Err(ToolError::failed(report)),
            Err(error)
                if nesting.and(error.state()).is_some() && error.kind() == ErrorKind::Paused =>
            {
                Err(Unfinished.into())
            }
            Err(error) => Err(error.into()),
        }
    }
}
