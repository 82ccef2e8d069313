//! An agent's definition with its types erased, and the blueprint that is checked once and shared
//! by its runs.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::Value;

use super::Erased;
use super::team::{self, Adjustment, Handoff, Member};
use crate::hook::ErasedHook;
use crate::model::{Settings, ToolSpec};
use crate::output::Output;
use crate::run::Rules;
use crate::{AnyModel, Error, Limits, OutputMode, RunContext, Tool, ToolError, Toolset};

pub(super) type AnyOutput = Box<dyn Any + Send>;
type Callback<In, Out> =
    Box<dyn Fn(RunContext<Erased>, In) -> BoxFuture<'static, Result<Out, ToolError>> + Send + Sync>;

pub(super) enum Instruction {
    Text(String),
    Function(Callback<(), String>),
}

/// What a builder collects.
pub(super) struct Definition {
    pub name: String,
    pub model: Option<AnyModel>,
    pub instructions: Vec<Instruction>,
    pub toolset: Toolset<Erased>,
    pub required_tools: BTreeSet<String>,
    /// `None` for text.
    pub schema: Option<(Value, crate::schema::Origin)>,
    pub parse: fn(&str) -> Result<AnyOutput, serde_json::Error>,
    /// Makes the output from a reply in plain text, if that is one of its forms.
    pub from_text: Option<Box<dyn Fn(String) -> AnyOutput + Send + Sync>>,
    /// The tools whose return value is the output.
    pub ending_tools: BTreeSet<String>,
    pub handoffs: Vec<Handoff>,
    pub adjustments: Vec<Adjustment>,
    pub largest_result: Option<usize>,
    pub mode: OutputMode,
    pub validators: Vec<Callback<AnyOutput, AnyOutput>>,
    pub hooks: Vec<Box<dyn ErasedHook>>,
    pub retries: u32,
    pub tool_retries: Option<u32>,
    pub output_retries: Option<u32>,
    pub limits: Limits,
    pub settings: Settings,
    pub traces_content: bool,
}

pub(super) struct Blueprint {
    pub name: String,
    pub model: AnyModel,
    pub definition: Definition,
    pub output: Option<Output>,
    /// The instructions, if no function has a part in them.
    pub fixed_instructions: Option<String>,
    /// The tools that are known without a context.
    pub offer: Arc<Offer>,
    pub is_offer_constant: bool,
    pub rules: Arc<Rules>,
    /// The other agents that a conversation can be handed to. Empty in those agents themselves.
    pub team: Vec<Member>,
}

/// The tools of one step.
pub(super) struct Offer {
    pub tools: Vec<Tool<Erased>>,
    /// The tools' specs, then those of the output tools.
    pub specs: Vec<Arc<ToolSpec>>,
    by_name: BTreeMap<String, usize>,
}

impl Offer {
    pub fn new(tools: Vec<Tool<Erased>>, output: Option<&Output>) -> Self {
        let output_specs = output.into_iter().flat_map(Output::tools).map(|tool| tool.spec.clone());
        let specs = tools.iter().map(|tool| tool.spec.clone()).chain(output_specs).collect();
        let by_name = tools
            .iter()
            .enumerate()
            .map(|(index, tool)| (tool.spec.name().to_owned(), index))
            .collect();
        Self { tools, specs, by_name }
    }

    pub fn tool(&self, name: &str) -> Option<&Tool<Erased>> {
        self.by_name.get(name).map(|index| &self.tools[*index])
    }
}

impl Blueprint {
    pub fn new(mut definition: Definition) -> Result<Self, Error> {
        let team = team::gather(&mut definition)?;
        if let Some(limit) = definition.largest_result {
            definition.toolset = definition.toolset.with(crate::tool::large_results::reader(limit));
        }
        let output = definition
            .schema
            .take()
            .map(|(schema, origin)| Output::new(&schema, origin))
            .transpose()?;
        let (tools, is_offer_constant) = definition.toolset.fixed()?;
        let offer = Arc::new(Offer::new(tools, output.as_ref()));
        if let Some(name) = definition.required_tools.iter().find(|name| offer.tool(name).is_none())
            && !definition.toolset.has_dynamic_members()
        {
            return Err(Error::config(format!(
                "the required tool `{name}` is not one of the agent's tools"
            )));
        }
        let no_model = "the agent has no model; set `model = \"provider:name\"`, or call `.model(…)` on its builder";
        let model = definition.model.take().ok_or_else(|| Error::config(no_model))?;
        let texts = definition.instructions.iter().map(|instruction| match instruction {
            Instruction::Text(text) => Some(text.clone()),
            Instruction::Function(_) => None,
        });
        let rules = Rules {
            output_retries: definition.output_retries.unwrap_or(definition.retries),
            required_tools: definition.required_tools.clone(),
            has_output_tools: output.is_some(),
            largest_result: definition.largest_result,
            is_single_call: false,
        };
        let blueprint = Self {
            name: std::mem::take(&mut definition.name),
            fixed_instructions: texts.collect::<Option<_>>().map(join_instructions),
            model,
            definition,
            output,
            offer,
            is_offer_constant,
            rules: Arc::new(rules),
            team,
        };
        let mode = blueprint.mode_for(&blueprint.model, false)?;
        let has_more = !blueprint.offer.tools.is_empty()
            || !blueprint.is_offer_constant
            || mode.is_some_and(|mode| mode != OutputMode::Prompted);
        blueprint.model.check_hosted(&blueprint.definition.settings.hosted_tools, has_more)?;
        Ok(blueprint)
    }

    /// The mode in which `model` gives the output, or why it cannot. `None` for text.
    pub fn mode_for(
        &self,
        model: &AnyModel,
        has_more_tools: bool,
    ) -> Result<Option<OutputMode>, Error> {
        let profile = model.profile()?;
        let has_tools = has_more_tools || !self.offer.tools.is_empty() || !self.is_offer_constant;
        let problem = match self.output.as_ref().map(|_| self.definition.mode) {
            _ if has_tools && !profile.tools => "cannot call tools",
            Some(OutputMode::Tool) if !profile.tools => {
                "cannot call tools; set `output_mode` to `native` or `prompted`"
            }
            Some(OutputMode::Native) if !profile.schema => {
                "cannot enforce a schema; set `output_mode` to `tool` or `prompted`"
            }
            Some(OutputMode::Native) if has_tools && !profile.schema_with_tools => {
                return Ok(Some(OutputMode::Tool));
            }
            mode => return Ok(mode),
        };
        Err(Error::config(format!("the model `{}` {problem}", model.name())))
    }

    pub fn tool_retries(&self) -> u32 {
        self.definition.tool_retries.unwrap_or(self.definition.retries)
    }
}

pub(super) fn join_instructions(mut parts: Vec<String>) -> String {
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}
