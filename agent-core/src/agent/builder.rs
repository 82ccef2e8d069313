//! Defines an agent without the macros.

use std::any::TypeId;
use std::collections::BTreeSet;
use std::marker::PhantomData;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::definition::{AnyOutput, Blueprint, Definition, Instruction};
use super::{Agent, narrow};
use crate::__private::{Supplies, ToolsFor};
use crate::model::Settings;
use crate::schema::{Origin, schema_of};
use crate::{
    AnyModel, Error, Hook, HostedTool, Limits, OutputMode, RunContext, ToolError, Toolset, decode,
    hook,
};

const DEFAULT_RETRIES: u32 = 3;

/// Defines an [`Agent`]. `#[agent]` fills one in, and everything can still be changed.
///
/// ```
/// use typed_agent::{Agent, ModelRetry};
///
/// let agent: Agent<(), Vec<String>> = Agent::builder()
///     .model("ollama:qwen2.5")
///     .instructions("List the cities in the text.")
///     .validator(|_, cities: Vec<String>| match cities.len() {
///         0 => Err(ModelRetry::new("Name at least one.").into()),
///         _ => Ok(cities),
///     })
///     .build()?;
/// # Ok::<(), typed_agent::Error>(())
/// ```
#[must_use]
pub struct AgentBuilder<D = (), O = String> {
    definition: Definition,
    /// The first mistake in a call that cannot fail. `build` reports it.
    mistake: Option<Error>,
    types: PhantomData<fn(D) -> O>,
}

impl<D: Send + Sync + 'static, O: DeserializeOwned + JsonSchema + Send + 'static> Default
    for AgentBuilder<D, O>
{
    fn default() -> Self {
        Self::new()
    }
}

impl<D: 'static, O: Send + 'static> AgentBuilder<D, O> {
    /// A builder with default settings, and no model yet.
    pub fn new() -> Self
    where
        O: DeserializeOwned + JsonSchema,
    {
        let definition = Definition {
            name: "agent".into(),
            model: None,
            instructions: Vec::new(),
            toolset: Toolset::new(),
            required_tools: BTreeSet::new(),
            schema: (TypeId::of::<O>() != TypeId::of::<String>())
                .then(|| (schema_of::<O>().to_value(), Origin::Derived)),
            parse: |json| Ok(Box::new(decode::from_checked::<O>(json)?)),
            from_text: None,
            ending_tools: BTreeSet::new(),
            handoffs: Vec::new(),
            adjustments: Vec::new(),
            largest_result: None,
            mode: OutputMode::default(),
            validators: Vec::new(),
            hooks: Vec::new(),
            retries: DEFAULT_RETRIES,
            tool_retries: None,
            output_retries: None,
            limits: Limits::default(),
            settings: Settings::default(),
            traces_content: false,
        };
        Self::from_definition(definition)
    }

    pub(super) fn from_definition(definition: Definition) -> Self {
        Self { definition, mistake: None, types: PhantomData }
    }

    pub(super) fn into_definition(self) -> Result<Definition, Error> {
        self.mistake.map_or(Ok(self.definition), Err)
    }

    pub(super) fn with(mut self, change: impl FnOnce(&mut Definition)) -> Self {
        change(&mut self.definition);
        self
    }

    pub(crate) fn failed(mut self, mistake: Error) -> Self {
        self.mistake.get_or_insert(mistake);
        self
    }

    /// The name in traces and workflow events.
    pub fn name(self, name: impl Into<String>) -> Self {
        self.with(|agent| agent.name = name.into())
    }

    /// A `provider:name` string, or any [`Model`](crate::Model).
    pub fn model(self, model: impl Into<AnyModel>) -> Self {
        self.with(|agent| agent.model = Some(model.into()))
    }

    /// Adds text to the instructions. It is no template: braces stay as they are.
    pub fn instructions(self, text: impl Into<String>) -> Self {
        self.with(|agent| agent.instructions.push(Instruction::Text(text.into())))
    }

    /// Adds instructions that are made anew for each request.
    pub fn instructions_fn(
        self,
        make: impl Fn(&RunContext<D>) -> String + Send + Sync + 'static,
    ) -> Self {
        self.instructions_async(move |ctx| std::future::ready(Ok(make(&ctx))))
    }

    /// Adds instructions that are made anew for each request, and may wait or fail.
    pub fn instructions_async<F>(
        self,
        make: impl Fn(RunContext<D>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<String, ToolError>> + Send + 'static,
    {
        let function =
            Instruction::Function(Box::new(move |ctx, ()| Box::pin(make(ctx.project(narrow)))));
        self.with(|agent| agent.instructions.push(function))
    }

    /// Removes the instructions added so far.
    pub fn clear_instructions(self) -> Self {
        self.with(|agent| agent.instructions.clear())
    }

    /// Adds a tool or a toolset. For a `#[tool]` function `name`, write `.tool(name {})`.
    ///
    /// It takes any [`IntoToolset<D>`](crate::IntoToolset), and a [`Tool`](crate::Tool) for a part
    /// that the deps derive [`Provides`](crate::Provides) for, such as another agent's
    /// [`as_tool`](Agent::as_tool).
    pub fn tool<Fit>(self, tool: impl ToolsFor<D, Fit>) -> Self {
        self.with(|agent| {
            agent.toolset = std::mem::take(&mut agent.toolset).with(tool.toolset().project(narrow))
        })
    }

    /// Takes away the tool that the model knows as `name`, which is then no longer required either.
    /// If there is no such tool, [`build`](Self::build) fails.
    pub fn remove_tool(mut self, name: &str) -> Self {
        self.definition.required_tools.remove(name);
        self.definition.ending_tools.remove(name);
        if self.definition.toolset.remove(name) {
            return self;
        }
        self.failed(Error::config(format!(
            "cannot remove `{name}`: the agent has no tool of that name"
        )))
    }

    /// Puts another tool in the place of the one that the model knows as `name`. It takes that
    /// name, so instructions and requirements still fit. If there is no such tool,
    /// [`build`](Self::build) fails.
    pub fn replace_tool<Fit>(mut self, name: &str, tool: impl ToolsFor<D, Fit>) -> Self {
        match self.definition.toolset.replace(name, tool.toolset().project(narrow)) {
            Ok(()) => self,
            Err(reason) => self.failed(Error::config(format!("cannot replace `{name}`: {reason}"))),
        }
    }

    /// Adds tools that the provider runs itself. If the model lacks one, [`build`](Self::build)
    /// fails.
    pub fn hosted_tools(self, tools: impl IntoIterator<Item = HostedTool>) -> Self {
        self.settings(|settings| settings.hosted_tools.extend(tools))
    }

    /// Accepts no answer until this tool has returned in the run.
    pub fn require_tool(self, name: impl Into<String>) -> Self {
        self.with(|agent| agent.required_tools.extend([name.into()]))
    }

    /// Adds a check of the output. It may change the value, or send it back with a
    /// [`ModelRetry`](crate::ModelRetry).
    pub fn validator(
        self,
        check: impl Fn(&RunContext<D>, O) -> Result<O, ToolError> + Send + Sync + 'static,
    ) -> Self {
        self.validator_async(move |ctx, output| std::future::ready(check(&ctx, output)))
    }

    /// Adds a check of the output that may wait.
    pub fn validator_async<F>(
        self,
        check: impl Fn(RunContext<D>, O) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<O, ToolError>> + Send + 'static,
    {
        self.with(|agent| {
            agent.validators.push(Box::new(move |ctx, output| {
                let checked = check(ctx.project(narrow), super::run::typed(output));
                Box::pin(async { Ok(Box::new(checked.await?) as AnyOutput) })
            }));
        })
    }

    /// Adds a hook. Hooks run in the order in which they were added.
    pub fn hook(self, hook: impl Hook<D>) -> Self {
        self.with(|agent| agent.hooks.push(Box::new(hook::Typed(hook, narrow))))
    }

    /// Adds a hook that asks for less than the deps: for a part that they
    /// [provide](crate::Provides), or for `()`.
    pub fn hook_on_part<Part: ?Sized + 'static, Way>(self, hook: impl Hook<Part>) -> Self
    where
        D: Supplies<Part, Way>,
    {
        let hook = hook::Typed(hook, |deps| narrow::<D>(deps).supply());
        self.with(|agent| agent.hooks.push(Box::new(hook)))
    }

    /// How the model gives a structured output.
    pub fn output_mode(self, mode: OutputMode) -> Self {
        self.with(|agent| agent.mode = mode)
    }

    /// The default of [`tool_retries`](Self::tool_retries) and
    /// [`output_retries`](Self::output_retries); 3 if unset.
    pub fn retries(self, retries: u32) -> Self {
        self.with(|agent| agent.retries = retries)
    }

    /// How many turns in a row each tool may be sent back to the model.
    pub fn tool_retries(self, retries: u32) -> Self {
        self.with(|agent| agent.tool_retries = Some(retries))
    }

    /// How often the output may be sent back to the model.
    pub fn output_retries(self, retries: u32) -> Self {
        self.with(|agent| agent.output_retries = Some(retries))
    }

    /// The most requests of a run; 50 if unset.
    pub fn request_limit(self, requests: u32) -> Self {
        self.with(|agent| agent.limits = agent.limits.requests(requests))
    }

    /// The most tool calls of a run.
    pub fn tool_call_limit(self, tool_calls: u32) -> Self {
        self.with(|agent| agent.limits = agent.limits.tool_calls(tool_calls))
    }

    /// The most input and output tokens of a run.
    pub fn token_limit(self, tokens: u64) -> Self {
        self.with(|agent| agent.limits = agent.limits.tokens(tokens))
    }

    /// The most US dollars of a run. See [`Limits::cost`].
    pub fn cost_limit(self, dollars: impl Into<f64>) -> Self {
        let dollars = dollars.into();
        if !crate::usage::is_amount(dollars) {
            let mistake = format!("`cost_limit` must be zero or more dollars, and is {dollars}");
            return self.failed(Error::config(mistake));
        }
        self.with(|agent| agent.limits = agent.limits.cost(dollars))
    }

    /// Keeps aside what a result has beyond this many bytes. The model gets its start, and a tool
    /// to read or search the rest.
    pub fn result_limit(self, bytes: usize) -> Self {
        self.with(|agent| agent.largest_result = Some(bytes))
    }

    /// The sampling temperature.
    pub fn temperature(self, temperature: f64) -> Self {
        self.settings(|settings| settings.temperature = Some(temperature))
    }

    /// The most tokens of one reply.
    pub fn max_tokens(self, tokens: u32) -> Self {
        self.settings(|settings| settings.max_tokens = Some(tokens))
    }

    /// Changes any of the [`Settings`], as in `.settings(|s| s.seed = Some(7))`.
    pub fn settings(self, change: impl FnOnce(&mut Settings)) -> Self {
        self.with(|agent| change(&mut agent.settings))
    }

    /// Records prompts, replies, arguments and results in the agent's spans. They are left out by
    /// default.
    pub fn trace_content(self) -> Self {
        self.with(|agent| agent.traces_content = true)
    }

    /// Checks the definition and the model's configuration. Nothing is sent.
    pub fn build(self) -> Result<Agent<D, O>, Error> {
        Ok(Agent {
            blueprint: Arc::new(Blueprint::new(self.into_definition()?)?),
            types: PhantomData,
        })
    }
}

impl<D, O> std::fmt::Debug for AgentBuilder<D, O> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("AgentBuilder").field("name", &self.definition.name).finish_non_exhaustive()
    }
}
