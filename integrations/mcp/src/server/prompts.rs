//! Tools that are served as prompts.

use rmcp::ErrorData;
use rmcp::model::{
    ContentBlock, GetPromptRequestParams, GetPromptResponse, GetPromptResult, Prompt,
    PromptArgument, PromptMessage, Role,
};
use serde_json::Value;
use typed_agent::Tool;

use super::call::{Call, Outcome};
use super::content;
use super::handler::{Context, Handler};

impl<D: Send + Sync + 'static> Handler<D> {
    pub async fn write_prompt(
        &self,
        request: GetPromptRequestParams,
        context: &Context,
    ) -> Result<GetPromptResponse, ErrorData> {
        let tool = self.find(&self.server.prompts, "prompt", &request.name).await?;
        let mut arguments = request.arguments.unwrap_or_default();
        // Clients send a field that their user left blank.
        arguments.retain(|name, value| value != "" || is_required(&tool, name));
        let call = Call {
            kind: "prompt",
            tool: &tool,
            // They are all text, which the decoder reads as the parameters' types.
            arguments: Value::Object(arguments).to_string(),
            state: request.request_state,
            replies: request.input_responses,
        };
        let output = match self.run(call, context).await? {
            Outcome::Asked(question) => return Ok(question.into()),
            Outcome::Ended(result) => result.map_err(|error| {
                self.protocol_error(&format!("The prompt `{}`", request.name), error)
            })?,
        };
        let text = (!output.text.is_empty()).then(|| ContentBlock::text(output.text));
        let blocks = text.into_iter().chain(content::blocks(output.attachments));
        let messages = blocks.map(|block| PromptMessage::new(Role::User, block));
        Ok(GetPromptResult::new(messages.collect()).into())
    }
}

pub(super) fn listed<D: 'static>(tool: &Tool<D>) -> Prompt {
    let spec = tool.spec();
    let parameters = spec.schema()["properties"].as_object().into_iter().flatten();
    let arguments = parameters.map(|(name, schema)| {
        let mut argument = PromptArgument::new(name).with_required(is_required(tool, name));
        argument.description = schema["description"].as_str().map(str::to_owned);
        argument
    });
    Prompt::new(spec.name(), Some(spec.description()), Some(arguments.collect()))
}

pub(super) fn is_required<D: 'static>(tool: &Tool<D>, parameter: &str) -> bool {
    let required = tool.spec().schema()["required"].as_array();
    required.is_some_and(|required| required.iter().any(|name| name == parameter))
}
