//! The tools, resources and prompts that the suite's scenarios call by name.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use typed_agent::{RunContext, ToolError, ToolOutput, tool, toolset};
use typed_agent_mcp::{HttpOptions, McpServer};

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n";

#[derive(Deserialize, JsonSchema)]
struct UserName {
    name: String,
}

#[derive(Deserialize, JsonSchema)]
struct Confirm {
    ok: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Favorite {
    color: String,
}

#[derive(Deserialize, JsonSchema)]
struct UserContext {
    context: String,
}

fn greet(ctx: &RunContext) -> Result<String, ToolError> {
    let UserName { name } = ctx.ask("What is your name?")?;
    Ok(format!("Hello, {name}!"))
}

fn confirm(ctx: &RunContext) -> Result<String, ToolError> {
    let Confirm { ok } = ctx.ask("Please confirm")?;
    Ok(format!("state-ok: {ok}"))
}

struct Tools;

#[toolset]
impl Tools {
    /// Returns text.
    #[tool]
    fn test_simple_text(&self) -> &'static str {
        "This is a simple text response for testing."
    }

    /// Returns an image.
    #[tool]
    fn test_image_content(&self) -> ToolOutput {
        ToolOutput::text("An image.").image("image/png", PNG)
    }

    /// Returns a recording.
    #[tool]
    fn test_audio_content(&self) -> ToolOutput {
        ToolOutput::text("A recording.").file("audio/wav", b"RIFF\0\0\0\0WAVE")
    }

    /// Returns a file.
    #[tool]
    fn test_embedded_resource(&self) -> ToolOutput {
        ToolOutput::text("A file.").file("text/plain", "This is an embedded resource content.")
    }

    /// Returns text, an image and a file.
    #[tool]
    fn test_multiple_content_types(&self) -> ToolOutput {
        ToolOutput::text("All three.").image("image/png", PNG).file("application/json", "{}")
    }

    /// Fails.
    #[tool]
    fn test_error_handling(&self) -> Result<String, ToolError> {
        Err(ToolError::failed("This tool intentionally returns an error for testing"))
    }

    /// Reports its progress.
    #[tool]
    fn test_tool_with_progress(&self, ctx: RunContext) -> &'static str {
        ["Started.", "Half done.", "Done."].into_iter().for_each(|report| ctx.progress(report));
        "It has run."
    }

    /// Writes to the log, which no client must get.
    #[tool]
    fn test_logging_tool(&self) -> &'static str {
        tracing::info!("the tool has run");
        "It has run."
    }

    /// Asks for a name.
    #[tool]
    fn test_input_required_result_elicitation(&self, ctx: RunContext) -> Result<String, ToolError> {
        greet(&ctx)
    }

    /// Asks for a name.
    #[tool]
    fn test_streaming_elicitation(&self, ctx: RunContext) -> Result<String, ToolError> {
        greet(&ctx)
    }

    /// Asks for a name, of a client that cannot ask.
    #[tool]
    fn test_missing_capability(&self, ctx: RunContext) -> Result<String, ToolError> {
        greet(&ctx)
    }

    /// Asks for a confirmation.
    #[tool]
    fn test_input_required_result_request_state(
        &self,
        ctx: RunContext,
    ) -> Result<String, ToolError> {
        confirm(&ctx)
    }

    /// Asks for a confirmation.
    #[tool]
    fn test_input_required_result_tampered_state(
        &self,
        ctx: RunContext,
    ) -> Result<String, ToolError> {
        confirm(&ctx)
    }

    /// Asks two questions in turn.
    #[tool]
    fn test_input_required_result_multi_round(&self, ctx: RunContext) -> Result<String, ToolError> {
        let greeting = greet(&ctx)?;
        let Favorite { color } = ctx.ask("What is your favorite color?")?;
        Ok(format!("{greeting} You like {color}."))
    }
}

struct Prompts;

#[toolset]
impl Prompts {
    /// Takes no arguments.
    #[tool]
    fn test_simple_prompt(&self) -> &'static str {
        "This is a simple prompt for testing."
    }

    /// Quotes its arguments.
    #[tool]
    fn test_prompt_with_arguments(&self, arg1: &str, arg2: &str) -> String {
        format!("Prompt with arguments: arg1='{arg1}', arg2='{arg2}'")
    }

    /// Has a file.
    #[tool]
    fn test_prompt_with_embedded_resource(
        &self,
        #[serde(rename = "resourceUri")] uri: &str,
    ) -> ToolOutput {
        ToolOutput::text(format!("Please process {uri}.")).file("text/plain", "Its content.")
    }

    /// Has an image.
    #[tool]
    fn test_prompt_with_image(&self) -> ToolOutput {
        ToolOutput::text("Please analyze the image.").image("image/png", PNG)
    }

    /// Asks what to say.
    #[tool]
    fn test_input_required_result_prompt(&self, ctx: RunContext) -> Result<String, ToolError> {
        Ok(ctx.ask::<UserContext>("What context should the prompt use?")?.context)
    }
}

/// Some text.
#[tool]
fn static_text() -> &'static str {
    "This is the content of the static text resource."
}

/// An image.
#[tool]
fn static_binary() -> ToolOutput {
    ToolOutput::default().image("image/png", PNG)
}

/// The data of an id.
#[tool]
fn data(id: &str) -> Value {
    json!({"id": id, "templateTest": true, "data": format!("Data for ID: {id}")})
}

pub async fn serve() -> anyhow::Result<()> {
    let server = McpServer::new("conformance", "1.0.0")
        .tool(Tools)
        .prompt(Prompts)
        .resource("test://static-text", static_text {})
        .resource("test://static-binary", static_binary {})
        .resource("test://template/{id}/data", data {});
    let options = HttpOptions::port(0).without_token().allow_origin("http://127.0.0.1:*");
    let listener = server.listen(options).await?;
    println!("{}", listener.url());
    Ok(listener.serve().await?)
}
