//! The typed shell. It erases its types once, and one non-generic driver does the rest.

mod ask;
mod batch;
mod blocking;
mod builder;
mod call;
mod check;
mod definition;
mod driver;
mod event;
mod event_queue;
pub(crate) mod giving_up;
mod handoffs;
mod inspection;
mod model_name;
pub(crate) mod nested;
pub(crate) mod nesting;
mod output_options;
mod run;
mod setup;
mod steering;
mod stream;
mod team;
mod trace;
mod wake_flag;

use std::marker::PhantomData;
use std::sync::Arc;

pub use batch::{Batch, BatchItem, BatchProgress, Inputs};
pub(crate) use blocking::block_on;
pub use builder::AgentBuilder;
use definition::Blueprint;
pub use event::{Event, InnerEvent, NoOutput};
pub use handoffs::Target;
pub use run::{Run, RunOutcome, RunResult};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
pub use steering::Steering;
pub use stream::RunStream;
pub(crate) use trace::record_error;

pub(crate) use crate::context::Erased;
use crate::model::ToolSpec;
use crate::{AnyModel, Dep, IntoDeps, Message, Prompt, RunState, Tool};

pub(crate) fn narrow<D: 'static>(deps: &Erased) -> &D {
    deps.downcast_ref::<Dep<D>>().expect("a run is given the deps of its agent")
}

/// An agent with dependencies `D` and output `O`. It is cheap to clone, and serves any number of
/// runs at once.
///
/// ```
/// use typed_agent::{Agent, model::Response, testing::ScriptedModel};
///
/// let model = ScriptedModel::new([Response::output(r#"{"value": [2, 3, 5]}"#)]);
/// let agent = Agent::<(), Vec<u32>>::builder().model(model).build()?;
/// assert_eq!(agent.run("The first three primes?").blocking()?.output, [2, 3, 5]);
/// # Ok::<(), typed_agent::Error>(())
/// ```
pub struct Agent<D = (), O = String> {
    blueprint: Arc<Blueprint>,
    types: PhantomData<fn(D) -> O>,
}

/// The dependencies of an agent that needs none.
#[diagnostic::on_unimplemented(
    message = "this agent needs its deps, a `{Self}`",
    label = "write `run_with(prompt, deps)`"
)]
pub trait NoDeps {
    #[doc(hidden)]
    fn nothing() -> Self;
}

#[diagnostic::do_not_recommend]
impl NoDeps for () {
    fn nothing() {}
}

impl<D: Send + Sync + 'static, O: Send + 'static> Agent<D, O> {
    /// A builder with default settings.
    pub fn builder() -> AgentBuilder<D, O>
    where
        O: DeserializeOwned + JsonSchema,
    {
        AgentBuilder::new()
    }

    /// Prepares a run of an agent without dependencies.
    pub fn run(&self, prompt: impl Into<Prompt>) -> Run<D, O>
    where
        D: NoDeps,
    {
        self.run_with(prompt, D::nothing())
    }

    /// Prepares a run with these dependencies, by value or in an `Arc`.
    pub fn run_with(&self, prompt: impl Into<Prompt>, deps: impl IntoDeps<D>) -> Run<D, O> {
        Run::new(self, setup::Start::Prompt(Message::user(prompt)), deps.into_deps())
    }

    /// Prepares to go on with a run that paused or failed, here or in another process.
    ///
    /// It goes on under this agent's rules and limits. Give it again any settings, instructions or
    /// tools of its own.
    pub fn resume(&self, state: RunState, deps: impl IntoDeps<D>) -> Run<D, O> {
        Run::new(self, setup::Start::Resume(Box::new(state)), deps.into_deps())
    }

    /// The agent's name in traces and workflow events.
    pub fn name(&self) -> &str {
        &self.blueprint.name
    }

    /// The agent's model.
    pub fn model(&self) -> &AnyModel {
        &self.blueprint.model
    }

    /// The tools that are known before a run, and then the output tools.
    pub fn tools(&self) -> impl Iterator<Item = &ToolSpec> {
        self.blueprint.offer.specs.iter().map(|spec| &**spec)
    }

    /// Whether a validator, a hook or a required tool may send back or change an answer after a
    /// stream has shown it.
    pub fn reviews_answers(&self) -> bool {
        self.members().map(|agent| &agent.definition).any(|agent| {
            !(agent.validators.is_empty()
                && agent.hooks.is_empty()
                && agent.required_tools.is_empty())
        })
    }

    /// Whether any tool that is known before a run has an approval rule.
    pub fn needs_approval(&self) -> bool {
        self.members().flat_map(|agent| &agent.offer.tools).any(Tool::needs_approval)
    }

    /// The agents that it can hand a conversation to, and itself.
    fn members(&self) -> impl Iterator<Item = &Arc<Blueprint>> {
        self.blueprint.team.iter().map(|member| &member.blueprint).chain([&self.blueprint])
    }
}

impl<D, O> Clone for Agent<D, O> {
    fn clone(&self) -> Self {
        Self { blueprint: self.blueprint.clone(), types: PhantomData }
    }
}

impl<D, O> std::fmt::Debug for Agent<D, O> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Blueprint { name, model, offer, .. } = &*self.blueprint;
        f.debug_struct("Agent")
            .field("name", name)
            .field("model", &model.name())
            .field("tools", &offer.tools)
            .finish()
    }
}
