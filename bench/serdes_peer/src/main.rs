//! The scenarios through serdes-ai, with its defaults.

use common::*;
use futures_util::StreamExt;
use serde_json::Value;
use serdes_ai::agent::ToolExecutor;
use serdes_ai::tools::{ToolError, ToolReturn};
use serdes_ai::{
    Agent, AgentBuilder, AgentStreamEvent, OpenAIChatModel, RunContext, ToolDefinition,
};

/// `tool_fn` sends an empty parameter schema, so the tools are registered as executors.
struct Search(&'static str);

#[async_trait::async_trait]
impl ToolExecutor<()> for Search {
    async fn execute(&self, args: Value, _: &RunContext<()>) -> Result<ToolReturn, ToolError> {
        serde_json::from_value::<Args>(args)
            .map_err(|e| ToolError::invalid_arguments("search", e.to_string()))?;
        Ok(ToolReturn::text(tool_result(self.0)))
    }
}

fn main() -> Result<()> {
    let cli = Cli::parse()?;
    let model = OpenAIChatModel::new(cli.scenario, "mock").with_base_url(cli.base_url);
    let mut builder = AgentBuilder::<(), String>::new(model).system_prompt(SYSTEM);
    match cli.work {
        Work::Tools { tools, .. } => {
            for index in 0..tools {
                let tool = ToolDefinition::new(tool_name(index), DESCRIPTION)
                    .with_parameters(args_schema());
                builder = builder.tool_with_executor(tool, Search(cli.scenario));
            }
            let agent = builder.build();
            cli.measure(async move || cli.work.check(&agent.run(PROMPT, ()).await?.output))
        }
        Work::Text { .. } => {
            let agent = builder.build();
            cli.measure(async move || cli.work.check(&streamed(&agent).await?))
        }
        // Fails in 0.2.6, which never sends the output tool; bench.py skips it.
        Work::Partial { .. } => {
            let agent = builder.output_tool::<Report>("final_result", report_schema()).build();
            cli.measure(async move || cli.work.check(&streamed(&agent).await?))
        }
    }
}

/// The stream yields raw fragments and no output value, so the caller joins them.
async fn streamed<T: Send + Sync + 'static>(agent: &Agent<(), T>) -> Result<String> {
    let mut stream = agent.run_stream(PROMPT, ()).await?;
    let mut answer = String::new();
    while let Some(event) = stream.next().await {
        match event? {
            AgentStreamEvent::TextDelta { text }
            | AgentStreamEvent::ToolCallDelta { delta: text, .. } => answer += &text,
            AgentStreamEvent::Error { message } => return Err(message.into()),
            AgentStreamEvent::RunComplete { .. } => return Ok(answer),
            AgentStreamEvent::RequestStart { step: 2.. } => {
                return Err("asked again after the answer".into());
            }
            _ => {}
        }
    }
    Err("stream ended without RunComplete".into())
}
