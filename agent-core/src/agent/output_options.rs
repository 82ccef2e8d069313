//! The builder's other ways to define an output.

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::AgentBuilder;
use super::definition::AnyOutput;
use crate::schema::Origin;
use crate::{RunContext, Tool, ToolError, Toolset};

impl<D: Send + Sync + 'static, O: Send + 'static> AgentBuilder<D, O> {
    /// The output's JSON Schema, in place of its type's. For an output that is known only at run
    /// time.
    ///
    /// ```
    /// use serde_json::{Value, json};
    ///
    /// let schema = json!({"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]});
    /// let builder = typed_agent::Agent::<(), Value>::builder().output_schema(schema);
    /// ```
    pub fn output_schema(self, schema: Value) -> Self {
        self.with(|agent| agent.schema = Some((schema, Origin::Written)))
    }

    /// Adds a tool whose return value is the run's output, so a call of it ends the run. Validators
    /// see it too.
    ///
    /// For a `#[tool]` function, write `output_tools = [name]` in `#[agent]`.
    ///
    /// ```
    /// #[derive(serde::Deserialize, schemars::JsonSchema)]
    /// struct Query {
    ///     text: String,
    /// }
    ///
    /// let builder = typed_agent::Agent::<(), usize>::builder()
    ///     .output_tool("count_words", "Counts words.", async |_, query: Query| Ok(query.text.split(' ').count()));
    /// ```
    pub fn output_tool<A, F>(
        self,
        name: impl Into<String>,
        description: impl Into<String>,
        function: impl Fn(RunContext<D>, A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        O: Serialize,
        F: Future<Output = Result<O, ToolError>> + Send + 'static,
    {
        self.ending_tools(Toolset::of([Tool::new(name, description, function)]))
    }

    pub(crate) fn ending_tools(self, tools: Toolset<D>) -> Self {
        // A tool that cannot be used is reported by `build`.
        let (fixed, _) = tools.fixed().unwrap_or_default();
        self.with(|agent| {
            agent.ending_tools.extend(fixed.iter().map(|tool| tool.spec().name().to_owned()))
        })
        .tool(tools)
    }

    /// Lets the model also answer in plain text, which `variant` makes into the output.
    ///
    /// ```
    /// #[derive(serde::Deserialize, schemars::JsonSchema)]
    /// enum Reply {
    ///     Order { product: String },
    ///     #[serde(skip)]
    ///     Chat(String),
    /// }
    ///
    /// let builder = typed_agent::Agent::<(), Reply>::builder().text_output(Reply::Chat);
    /// ```
    pub fn text_output(self, variant: impl Fn(String) -> O + Send + Sync + 'static) -> Self {
        self.with(|agent| {
            agent.from_text = Some(Box::new(move |text| Box::new(variant(text)) as AnyOutput))
        })
    }
}
