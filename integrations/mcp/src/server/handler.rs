//! Answers a client's requests.

use std::sync::Arc;

use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, JsonObject,
    ListToolsResult, PaginatedRequestParams, ResourceContents, ServerConfig, Tool as Listed,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use typed_agent::{Content, Error, ErrorKind, RunContext, Tool, ToolError, ToolOutput};

use super::{McpServer, arguments};
use crate::{extension, numbers};

const NOT_APPROVED: &str =
    "The call needs an approval that this server did not give, so it was not made.";
const AGENT_NOT_APPROVED: &str =
    "The agent stopped at a call that needs an approval, which this server cannot give.";

pub(super) struct Handler<D>(pub Arc<McpServer<D>>);

impl<D: Send + Sync + 'static> Handler<D> {
    async fn tools(&self, ctx: &RunContext<D>) -> Result<Vec<Tool<D>>, ErrorData> {
        let tools = self.0.tools.tools(ctx).await;
        tools.map_err(|error| {
            ErrorData::internal_error(self.report("Listing the tools", &error), None)
        })
    }

    async fn call(
        &self,
        request: CallToolRequestParams,
        meta: &JsonObject,
    ) -> Result<CallToolResult, ErrorData> {
        let (ctx, name) = (self.0.context(), request.name);
        let tool = self.tools(&ctx).await?.into_iter().find(|tool| tool.spec().name() == name);
        let tool = tool.ok_or_else(|| {
            ErrorData::invalid_params(format!("There is no tool named `{name}`."), None)
        })?;
        let text = arguments::text(request.arguments.unwrap_or_default(), meta);

        let mut outcome = tool.run(ctx.clone(), &text).await;
        if outcome.as_ref().is_err_and(ToolError::awaits_approval)
            && let Some(approve) = &self.0.approver
            && let Ok(arguments) = numbers::read_unrounded(&text)
            && approve(name.to_string(), arguments).await
        {
            outcome = tool.run(ctx.approved(), text).await;
        }
        Ok(match outcome {
            Ok(output) => success(output),
            Err(error) => self.failure(&name, error),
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

    /// Logs a failure, and returns what the client may know of it.
    fn report(&self, what: &str, error: &dyn std::error::Error) -> String {
        tracing::error!(%error, "{what} failed");
        if self.0.reveals_errors {
            format!("{what} failed: {error}")
        } else {
            format!("{what} failed.")
        }
    }
}

impl<D: Send + Sync + 'static> ServerHandler for Handler<D> {
    fn get_info(&self) -> ServerConfig {
        self.0.config.clone()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.tools(&self.0.context()).await?.iter().map(listed).collect();
        // A dynamic or filtered set can change at any time.
        Ok(ListToolsResult::with_all_items(tools)
            .with_ttl_ms(0)
            .with_cache_scope(CacheScope::Private))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let result = context.ct.run_until_cancelled(self.call(request, &context.meta)).await;
        let result =
            result.ok_or_else(|| ErrorData::internal_error("The call was cancelled.", None))?;
        result.map(CallToolResponse::Complete)
    }
}

fn success(output: ToolOutput) -> CallToolResult {
    let attachments =
        output.attachments.into_iter().enumerate().map(|(index, attachment)| match attachment {
            Content::Image(image) => ContentBlock::image(&*image.base64, image.media_type),
            Content::Document(file) => {
                let contents = ResourceContents::blob(&*file.base64, format!("attachment:{index}"));
                ContentBlock::resource(contents.with_mime_type(file.media_type))
            }
            other => ContentBlock::text(other.to_text()),
        });
    let mut result = CallToolResult::success(
        [ContentBlock::text(output.text)].into_iter().chain(attachments).collect(),
    );
    // Older clients take only an object here.
    result.structured_content = output.json.filter(serde_json::Value::is_object);
    result
}

fn listed<D: 'static>(tool: &Tool<D>) -> Listed {
    let spec = tool.spec();
    let schema = spec.schema().as_object().cloned().unwrap_or_default();
    let listed = Listed::new(spec.name().to_owned(), spec.description().to_owned(), schema);
    listed.with_meta(extension::meta(extension::ARGUMENTS, true).into())
}
