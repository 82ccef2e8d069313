//! The agents of a worker, with their types erased.

use std::collections::HashMap;

use futures::TryFutureExt;
use futures::future::{BoxFuture, Ready, ready};
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use temporalio_sdk::WorkerOptions;
use typed_agent::workflow::{State, Workflow};
use typed_agent::{Agent, Dep, Error, ErrorKind, IntoDeps};

use crate::activities::Activities;
use crate::failure::of_temporal;
use crate::performer::Performer;
use crate::workflow::AgentWorkflow;

type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Gives an agent its deps, from a run's context.
pub(crate) type AnyAgent =
    dyn Fn(Value) -> BoxFuture<'static, Result<Box<dyn Performer>, Error>> + Send + Sync;

/// The agents and workflows that a worker runs, by [name](Agent::name). Give every worker of a task queue the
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
        self.add(agent.name().to_owned(), agent, shared(deps.into_deps()))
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
        self.add(agent.name().to_owned(), agent, move |context| make_deps(context).map_ok(own))
    }

    /// Like [`agent`](Self::agent), for a workflow. Start it with
    /// [`RunRequest::workflow`](crate::RunRequest::workflow).
    #[must_use]
    pub fn workflow<S: State, D: Send + Sync + 'static>(
        self,
        workflow: Workflow<S, D>,
        deps: impl IntoDeps<D>,
    ) -> Self {
        self.add(workflow.name().to_owned(), workflow, shared(deps.into_deps()))
    }

    /// Like [`agent_with`](Self::agent_with), for a workflow.
    #[must_use]
    pub fn workflow_with<S: State, D, C, F>(
        self,
        workflow: Workflow<S, D>,
        make_deps: impl Fn(C) -> F + Send + Sync + 'static,
    ) -> Self
    where
        D: Send + Sync + 'static,
        C: DeserializeOwned,
        F: Future<Output = Result<D, BoxError>> + Send + 'static,
    {
        let name = workflow.name().to_owned();
        self.add(name, workflow, move |context| make_deps(context).map_ok(own))
    }

    fn add<A, D, C, F>(
        mut self,
        name: String,
        agent: A,
        make_deps: impl Fn(C) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: Clone + Send + Sync + 'static,
        (A, Dep<D>): Performer,
        D: 'static,
        C: DeserializeOwned,
        F: Future<Output = Result<Dep<D>, BoxError>> + Send + 'static,
    {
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
                Ok(Box::new((agent, deps)) as Box<dyn Performer>)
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
                    format!(
                        "two agents are named `{name}`; set `name` on one, or rename a workflow"
                    ),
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

fn own<D: Send + Sync + 'static>(deps: D) -> Dep<D> {
    IntoDeps::<D>::into_deps(deps)
}

/// Gives every run the same deps, whatever its context.
fn shared<D: 'static>(deps: Dep<D>) -> impl Fn(IgnoredAny) -> Ready<Result<Dep<D>, BoxError>> {
    move |_| ready(Ok(deps.clone()))
}

impl std::fmt::Debug for Agents {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.0.iter().map(|(name, _)| name)).finish()
    }
}
