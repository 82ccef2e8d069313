//! A run before it starts, and its result.

use std::any::Any;
use std::marker::PhantomData;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};

use super::Steering;
use super::definition::AnyOutput;
use super::driver::{self, Finished};
use super::setup::{Setup, Start};
use super::{Agent, Erased, RunStream, narrow};
use crate::model::Settings;
use crate::run::{Action, Journal, Past, Record};
use crate::{
    AnyModel, Budget, Dep, Error, ErrorKind, IntoDeps, IntoToolset, Limits, Message, RunState,
    Usage,
};

/// A run that has not started. Set its options, then await it, [`stream`](Self::stream) it, or run
/// it [`blocking`](Self::blocking). Dropping its future cancels its request and its async tools.
///
/// ```
/// # use typed_agent::{Agent, Limits, testing::AutoModel};
/// # let agent: Agent = Agent::builder().model(AutoModel::new()).build()?;
/// let first = agent.run("My name is Ada.").blocking()?;
/// let second = agent.run("Who am I?").history(first.messages).limits(Limits::default().requests(3)).blocking()?;
/// assert_eq!((second.messages.len(), second.new_messages().len()), (4, 2));
/// # Ok::<(), typed_agent::Error>(())
/// ```
#[must_use = "a run does nothing until it is awaited, streamed or run blocking"]
pub struct Run<D = (), O = String> {
    pub(super) setup: Setup,
    types: PhantomData<fn(D) -> O>,
}

/// What a successful run gives.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RunResult<O = String> {
    /// The value. It has passed its type, its constraints and its validators.
    pub output: O,
    /// What the run spent.
    pub usage: Usage,
    /// The whole conversation, to give to [`Run::history`].
    pub messages: Vec<Message>,
    /// The name of the agent that answered, which after a hand-off is not the one that was run.
    pub agent: String,
    first_new: usize,
}

/// How a run ended, where a pause is no failure. See [`Run::outcome`].
#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "it is matched on once, not kept")]
pub enum RunOutcome<O = String> {
    /// It gave its output.
    Done(RunResult<O>),
    /// Its [`pending`](RunState::pending) calls wait for a decision.
    Paused(RunState),
}

impl<O: 'static> RunResult<O> {
    /// The messages of this run, without the history that it was given.
    pub fn new_messages(&self) -> &[Message] {
        self.messages.get(self.first_new..).unwrap_or_default()
    }

    /// The sources that the model cited in this run, in order.
    pub fn citations(&self) -> impl Iterator<Item = &crate::Citation> {
        self.new_messages().iter().flat_map(Message::citations)
    }

    pub(super) fn new(Finished { output, state, agent }: Finished) -> Self {
        Self {
            output: typed(output),
            agent: agent.name.clone(),
            usage: state.usage(),
            first_new: state.first_new,
            messages: Arc::unwrap_or_clone(state.messages),
        }
    }
}

pub(super) fn typed<O: 'static>(output: AnyOutput) -> O {
    *output.downcast().expect("an agent's output has its type")
}

impl<D: Send + Sync + 'static, O: Send + 'static> Run<D, O> {
    pub(super) fn new(agent: &Agent<D, O>, start: Start, deps: Dep<D>) -> Self {
        let deps = IntoDeps::<Erased>::into_deps(Box::new(deps) as Erased);
        Self { setup: Setup::new(agent.blueprint.clone(), start, deps), types: PhantomData }
    }

    /// The conversation so far. A call in it that has no result is answered with a stand-in.
    pub fn history(mut self, messages: impl Into<Vec<Message>>) -> Self {
        self.setup.history = messages.into();
        self
    }

    /// Continues the conversation of an earlier run, with its [summary](crate::history::Summarise)
    /// if it has one. A [`history`](Self::history) then only adds to that conversation.
    pub fn after(mut self, earlier: &RunState) -> Self {
        self.setup.past = Past::of(earlier);
        self
    }

    /// Another model for this run.
    pub fn model(mut self, model: impl Into<AnyModel>) -> Self {
        self.setup.model = model.into();
        self
    }

    /// Changes any of the agent's [`Settings`] for this run, as in
    /// `.settings(|s| s.seed = Some(7))`.
    pub fn settings(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        let agents = self.setup.blueprint.definition.settings.clone();
        change(self.setup.additions().settings.get_or_insert(agents));
        self
    }

    /// Adds text to the agent's instructions for this run. It is no template: braces stay as they
    /// are.
    pub fn instructions(mut self, text: impl Into<String>) -> Self {
        self.setup.additions().instructions.push(text.into());
        self
    }

    /// Adds a tool or a toolset to the agent's for this run.
    pub fn tool(mut self, tool: impl IntoToolset<D>) -> Self {
        let earlier = self.setup.additions().toolset.take();
        let earlier = earlier.unwrap_or_else(|| self.setup.blueprint.definition.toolset.clone());
        self.setup.additions().toolset = Some(earlier.with(tool.into_toolset().project(narrow)));
        self
    }

    /// Other limits for this run. Those that it does not set stay the agent's.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.setup.limits = Some(limits);
        self
    }

    /// Also counts the run against a budget that it shares with others.
    pub fn budget(mut self, budget: &Budget) -> Self {
        self.setup.budget = Some(budget.clone());
        self
    }

    /// The workflow state that the agent's instructions read, when it runs alone.
    pub fn state<S: Any + Send + Sync>(mut self, state: Arc<S>) -> Self {
        self.setup.state = Some(state);
        self
    }

    /// Saves each step before the run goes on. A run with several journals saves to each, in the
    /// order given.
    pub fn journal(mut self, journal: impl Journal) -> Self {
        self.setup.add_journal(journal);
        self
    }

    /// Ends the run with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled) once `signal`
    /// completes. Unlike dropping the run, this keeps its messages and usage.
    pub fn cancel_on(mut self, signal: impl Future<Output = ()> + Send + 'static) -> Self {
        self.setup.cancel = Some(Box::pin(signal));
        self
    }

    /// Lets `steering` send the user's messages into the run while it is under way.
    pub fn steering(mut self, steering: &Steering) -> Self {
        self.setup.steering = Some(steering.reopened());
        self
    }

    /// Runs it until it is done or pauses. Only a real failure is an error.
    ///
    /// ```
    /// # use typed_agent::{Agent, RunOutcome, testing::AutoModel};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), typed_agent::Error> {
    /// # let agent: Agent = Agent::builder().model(AutoModel::new()).build()?;
    /// match agent.run("Refund order 7.").outcome().await? {
    ///     RunOutcome::Done(run) => println!("{}", run.output),
    ///     RunOutcome::Paused(state) => println!("waiting for {:?}", state.pending()),
    /// }
    /// # Ok(()) }
    /// ```
    pub async fn outcome(self) -> Result<RunOutcome<O>, Error> {
        match self.await {
            Ok(result) => Ok(RunOutcome::Done(result)),
            Err(error) => match error.state().filter(|_| error.kind() == ErrorKind::Paused) {
                Some(state) => Ok(RunOutcome::Paused(state.clone())),
                None => Err(error),
            },
        }
    }

    /// Runs it as a stream of events.
    pub fn stream(self) -> RunStream<O> {
        RunStream::new(self.setup)
    }

    /// Runs it on this thread, in a program with no async runtime. Inside a runtime it is an error.
    pub fn blocking(self) -> Result<RunResult<O>, Error> {
        super::block_on(self.into_future())?
    }

    /// For an engine that drives the run itself: its state before the first step.
    pub fn begin(mut self) -> Result<RunState, Error> {
        self.setup.begin()
    }

    /// For an engine that drives the run itself: does one action of a [resumed](Agent::resume) run,
    /// and returns the records to [apply](RunState::apply).
    pub async fn perform(self, action: Action) -> Result<Vec<Record>, Error> {
        driver::perform(self.setup, action).await
    }
}

impl<D, O: Send + 'static> IntoFuture for Run<D, O> {
    type Output = Result<RunResult<O>, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let run = driver::drive(self.setup);
        Box::pin(async { run.await.map(RunResult::new) })
    }
}

impl<D, O> std::fmt::Debug for Run<D, O> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Run").field("agent", &self.setup.blueprint.name).finish_non_exhaustive()
    }
}
