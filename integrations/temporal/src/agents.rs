//! The agents of a worker, with their types erased.

use std::collections::HashMap;
use std::sync::Arc;

use futures::future::{BoxFuture, ready};
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use temporalio_sdk::WorkerOptions;
use typed_agent::run::{Action, Record};
use typed_agent::{Agent, Dep, Error, ErrorKind, IntoDeps, Message, Prompt, RunState};

use crate::activities::Activities;
use crate::failure::of_temporal;
use crate::protocol::TemporalResult;
use crate::workflow::AgentWorkflow;

type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Gives an agent its deps, from a run's context.
pub(crate) type AnyAgent =
    dyn Fn(Value) -> BoxFuture<'static, Result<Box<dyn Performer>, Error>> + Send + Sync;

/// The agents that a worker runs, by [name](Agent::name). Give every worker of a task queue the
/// same ones.
///
/// ```
/// # use typed_agent::{Agent, Error};
/// # use typed_agent_temporal::{Agents, temporalio_sdk::WorkerOptions};
/// fn serve(support: Agent, worker: &mut WorkerOptions) -> Result<(), Error> {
///     Agents::new().agent(support, ()).register(worker)
/// }
/// ```
#[derive(Default)]
pub struct Agents(Vec<(String, Box<AnyAgent>)>);

impl Agents {
    /// No agents yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an agent whose runs all share `deps`.
    #[must_use]
    pub fn agent<D, O>(self, agent: Agent<D, O>, deps: impl IntoDeps<D>) -> Self
    where
        D: Send + Sync + 'static,
        O: Serialize + Send + 'static,
    {
        let deps = deps.into_deps();
        self.add(agent, move |_: IgnoredAny| ready(Ok(deps.clone())))
    }

    /// Adds an agent whose deps are made for each step, from the run's
    /// [context](crate::RunRequest::context).
    #[must_use]
    pub fn agent_with<D, O, C, F>(
        self,
        agent: Agent<D, O>,
        make_deps: impl Fn(C) -> F + Send + Sync + 'static,
    ) -> Self
    where
        D: Send + Sync + 'static,
        O: Serialize + Send + 'static,
        C: DeserializeOwned,
        F: Future<Output = Result<D, BoxError>> + Send + 'static,
    {
        self.add(agent, move |context| {
            let deps = make_deps(context);
            async { deps.await.map(|deps| IntoDeps::<D>::into_deps(Arc::new(deps))) }
        })
    }

    fn add<D, O, C, F>(
        mut self,
        agent: Agent<D, O>,
        make_deps: impl Fn(C) -> F + Send + Sync + 'static,
    ) -> Self
    where
        D: Send + Sync + 'static,
        O: Serialize + Send + 'static,
        C: DeserializeOwned,
        F: Future<Output = Result<Dep<D>, BoxError>> + Send + 'static,
    {
        let name = agent.name().to_owned();
        let bind = move |context: Value| -> BoxFuture<'static, _> {
            let (agent, deps) = (agent.clone(), serde_json::from_value(context).map(&make_deps));
            Box::pin(async move {
                let unfit = |error| {
                    Error::new(
                        ErrorKind::Config,
                        format!("the run's context does not fit: {error}"),
                    )
                };
                let failed = |error| {
                    Error::new(ErrorKind::Callback, format!("making the deps failed: {error}"))
                };
                let deps = deps.map_err(unfit)?.await.map_err(failed)?;
                Ok(Box::new(Bound { agent, deps }) as Box<dyn Performer>)
            })
        };
        self.0.push((name, Box::new(bind)));
        self
    }

    /// Adds the workflow and its activities to a worker, which may have others of its own.
    ///
    /// # Errors
    ///
    /// Fails if two agents have one name, or the options have been given agents before.
    pub fn register(self, options: &mut WorkerOptions) -> Result<(), Error> {
        let mut agents = HashMap::new();
        for (name, agent) in self.0 {
            if agents.insert(name.clone(), agent).is_some() {
                return Err(Error::new(
                    ErrorKind::Config,
                    format!("two agents are named `{name}`; set `name` on one"),
                ));
            }
        }
        options
            .register_workflow::<AgentWorkflow>()
            .map_err(|error| of_temporal(ErrorKind::Config, error))?;
        options.register_activities(Activities::new(agents));
        Ok(())
    }
}

impl std::fmt::Debug for Agents {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.0.iter().map(|(name, _)| name)).finish()
    }
}

/// An agent with its deps.
pub(crate) trait Performer: Send {
    fn begin(&self, prompt: Prompt, history: Vec<Message>) -> Result<RunState, Error>;
    fn perform(
        &self,
        state: RunState,
        action: Action,
    ) -> BoxFuture<'static, Result<Vec<Record>, Error>>;
    fn finish(&self, state: RunState) -> BoxFuture<'static, Result<TemporalResult<Value>, Error>>;
}

struct Bound<D, O> {
    agent: Agent<D, O>,
    deps: Dep<D>,
}

impl<D: Send + Sync + 'static, O: Serialize + Send + 'static> Performer for Bound<D, O> {
    fn begin(&self, prompt: Prompt, history: Vec<Message>) -> Result<RunState, Error> {
        self.agent.run_with(prompt, self.deps.clone()).history(history).begin()
    }

    fn perform(
        &self,
        state: RunState,
        action: Action,
    ) -> BoxFuture<'static, Result<Vec<Record>, Error>> {
        Box::pin(self.agent.resume(state, self.deps.clone()).perform(action))
    }

    fn finish(&self, state: RunState) -> BoxFuture<'static, Result<TemporalResult<Value>, Error>> {
        let run = self.agent.resume(state, self.deps.clone());
        Box::pin(async {
            let result = run.await?;
            let output = serde_json::to_value(result.output).map_err(|error| {
                Error::new(ErrorKind::Config, format!("the output does not serialise: {error}"))
            })?;
            Ok(TemporalResult { output, usage: result.usage })
        })
    }
}
