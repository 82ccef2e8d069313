//! Routes a client's requests.

use std::sync::Arc;

use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, CompleteRequestParams, CompleteResult,
    CompletionInfo, GetPromptRequestParams, GetPromptResponse, ListPromptsResult,
    ListResourceTemplatesResult, ListResourcesResult, ListToolsResult, PaginatedRequestParams,
    ReadResourceRequestParams, ReadResourceResponse, Reference, RequestStateCodec, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use typed_agent::{Tool, Toolset};

use super::resources::Resource;
use super::{McpServer, form, prompts, resources, tools};

pub(super) type Context = RequestContext<RoleServer>;
type Page = Option<PaginatedRequestParams>;

pub(super) struct Handler<D> {
    pub server: Arc<McpServer<D>>,
    pub resources: Arc<[Resource<D>]>,
    pub seal: Arc<RequestStateCodec>,
}

impl<D> Clone for Handler<D> {
    fn clone(&self) -> Self {
        Self {
            server: self.server.clone(),
            resources: self.resources.clone(),
            seal: self.seal.clone(),
        }
    }
}

impl<D: Send + Sync + 'static> Handler<D> {
    /// What `set` offers now.
    pub async fn offered(&self, set: &Toolset<D>) -> Result<Vec<Tool<D>>, ErrorData> {
        let tools = set.tools(&self.server.context()).await;
        tools.map_err(|error| {
            ErrorData::internal_error(self.report("Listing the tools", &error), None)
        })
    }

    pub async fn find(
        &self,
        set: &Toolset<D>,
        kind: &str,
        name: &str,
    ) -> Result<Tool<D>, ErrorData> {
        let tool = self.offered(set).await?.into_iter().find(|tool| tool.spec().name() == name);
        tool.ok_or_else(|| {
            ErrorData::invalid_params(format!("There is no {kind} named `{name}`."), None)
        })
    }

    /// Logs a failure, and returns what the client may know of it.
    pub fn report(&self, what: &str, error: &dyn std::error::Error) -> String {
        tracing::error!(%error, "{what} failed");
        if self.server.reveals_errors {
            format!("{what} failed: {error}")
        } else {
            format!("{what} failed.")
        }
    }
}

/// A dynamic or filtered set can change at any time, so no list may be kept.
macro_rules! uncached {
    ($list:ident, $items:expr) => {
        Ok($list::with_all_items($items.collect())
            .with_ttl_ms(0)
            .with_cache_scope(CacheScope::Private))
    };
}

impl<D: Send + Sync + 'static> ServerHandler for Handler<D> {
    fn get_info(&self) -> ServerConfig {
        self.server.config.clone()
    }

    async fn list_tools(&self, _: Page, _: Context) -> Result<ListToolsResult, ErrorData> {
        uncached!(
            ListToolsResult,
            self.offered(&self.server.tools).await?.iter().map(tools::listed)
        )
    }

    async fn list_prompts(&self, _: Page, _: Context) -> Result<ListPromptsResult, ErrorData> {
        let offered = self.offered(&self.server.prompts).await?;
        uncached!(ListPromptsResult, offered.iter().map(prompts::listed))
    }

    async fn list_resources(&self, _: Page, _: Context) -> Result<ListResourcesResult, ErrorData> {
        let offered = self.offered_resources().await?;
        uncached!(ListResourcesResult, offered.iter().filter_map(resources::listed))
    }

    async fn list_resource_templates(
        &self,
        _: Page,
        _: Context,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        let offered = self.offered_resources().await?;
        uncached!(
            ListResourceTemplatesResult,
            offered.iter().filter_map(resources::listed_template)
        )
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        until_cancelled(&context, self.call(request, &context)).await
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: Context,
    ) -> Result<GetPromptResponse, ErrorData> {
        until_cancelled(&context, self.write_prompt(request, &context)).await
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        until_cancelled(&context, self.read(request, &context)).await
    }

    /// Suggests the values of a parameter that is an enum.
    async fn complete(
        &self,
        request: CompleteRequestParams,
        _: Context,
    ) -> Result<CompleteResult, ErrorData> {
        let tool = match &request.r#ref {
            Reference::Prompt(prompt) => {
                Some(self.find(&self.server.prompts, "prompt", &prompt.name).await?)
            }
            Reference::Resource(resource) => {
                let mut offered = self.offered_resources().await?.into_iter();
                offered.find(|(uri, _)| uri.as_str() == resource.uri).map(|(_, tool)| tool)
            }
            _ => None,
        };
        let (name, start) = (&request.argument.name, request.argument.value.to_lowercase());
        let field = tool.and_then(|tool| form::field(&tool.spec().schema()["properties"][name]));
        let values = field.iter().filter_map(|field| field["enum"].as_array()).flatten();
        let values = values.filter_map(|value| value.as_str());
        let values = values.filter(|value| value.to_lowercase().starts_with(&start));
        let values = values.take(CompletionInfo::MAX_VALUES).map(str::to_owned).collect();
        let values = CompletionInfo::new(values);
        Ok(CompleteResult::new(values.map_err(|reason| ErrorData::internal_error(reason, None))?))
    }
}

async fn until_cancelled<T>(
    context: &Context,
    work: impl Future<Output = Result<T, ErrorData>>,
) -> Result<T, ErrorData> {
    let result = context.ct.run_until_cancelled(work).await;
    result.ok_or_else(|| ErrorData::internal_error("The call was cancelled.", None))?
}
