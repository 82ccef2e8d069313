//! Lists and calls the tools.

use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Tool as Listed,
};
use typed_agent::{Error, ErrorKind, Tool, ToolError, ToolOutput};

use super::call::{Call, NOT_APPROVED, Outcome};
use super::handler::{Context, Handler};
use super::{arguments, content};
use crate::extension;

const AGENT_NOT_APPROVED: &str = "The agent stopped at a call that needs an approval or an answer, which this server cannot give.";

impl<D: Send + Sync + 'static> Handler<D> {
    pub async fn call(
        &self,
        request: CallToolRequestParams,
        context: &Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = self.find(&self.server.tools, "tool", &request.name).await?;
        let call = Call {
            kind: "tool",
            tool: &tool,
            arguments: arguments::text(request.arguments.unwrap_or_default(), &context.meta),
            state: request.request_state,
            replies: request.input_responses,
        };
        Ok(match self.run(call, context).await? {
            Outcome::Ended(Ok(output)) => success(output).into(),
            Outcome::Ended(Err(error)) => self.failure(&request.name, error).into(),
            Outcome::Asked(question) => question.into(),
        })
    }

    fn failure(&self, tool: &str, error: ToolError) -> CallToolResult {
        let result = |text: &str| CallToolResult::error(vec![ContentBlock::text(text)]);
        if let Some(message) = error.failure_message() {
            return result(message);
        }
        if let Some(message) =
            error.retry_message().or(error.awaits_approval().then_some(NOT_APPROVED))
        {
            let mut result = result(message);
            result.meta = Some(extension::meta(extension::RETRY, true).into());
            return result;
        }
        let error: Box<dyn std::error::Error> = error.into();
        let is_paused_agent =
            error.downcast_ref::<Error>().is_some_and(|error| error.kind() == ErrorKind::Paused);
        let reason = if is_paused_agent {
            AGENT_NOT_APPROVED.into()
        } else {
            self.report(&format!("The tool `{tool}`"), &*error)
        };
        // Other clients give the text to their model. Ours ends its run, as it would for a tool of
        // its own.
        let mut result = result(&format!(
            "{reason}\nIt may have taken effect, so find out before calling it again."
        ));
        result.meta = Some(extension::meta(extension::OUTCOME_UNKNOWN, true).into());
        result
    }
}

fn success(output: ToolOutput) -> CallToolResult {
    let text = ContentBlock::text(output.text);
    let blocks = [text].into_iter().chain(content::blocks(output.attachments));
    let mut result = CallToolResult::success(blocks.collect());
    // Older clients take only an object here.
    result.structured_content = output.json.filter(serde_json::Value::is_object);
    result
}

pub(super) fn listed<D: 'static>(tool: &Tool<D>) -> Listed {
    let spec = tool.spec();
    let schema = spec.schema().as_object().cloned().unwrap_or_default();
    let listed = Listed::new(spec.name().to_owned(), spec.description().to_owned(), schema);
    let mut meta = extension::meta(extension::ARGUMENTS, true);
    let marks = [
        (extension::SEQUENTIAL, tool.is_sequential()),
        (extension::IDEMPOTENT, tool.is_idempotent()),
    ];
    meta.extend(marks.into_iter().filter(|(_, is)| *is).map(|(key, is)| (key.into(), is.into())));
    listed.with_meta(meta.into())
}
