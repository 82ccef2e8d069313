//! Tools and agents, as a server.

mod arguments;
mod handler;
mod http;

use std::fmt;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use handler::Handler;
pub use http::{HttpOptions, McpListener};
use rmcp::ServiceExt;
use rmcp::model::{Implementation, ServerCapabilities, ServerConfig};
use rmcp::service::ServerInitializeError;
use serde_json::Value;
use typed_agent::{Dep, Error, ErrorKind, IntoDeps, IntoToolset, RunContext, Toolset};

type Approver = dyn Fn(String, Value) -> BoxFuture<'static, bool> + Send + Sync;

/// Serves tools, toolsets and agents to MCP clients.
///
/// ```no_run
/// use typed_agent::tool;
/// use typed_agent_mcp::McpServer;
///
/// /// Counts the words of a text.
/// #[tool]
/// fn count_words(text: &str) -> usize {
///     text.split_whitespace().count()
/// }
///
/// # async fn serve() -> Result<(), typed_agent::Error> {
/// McpServer::new("words", "1.0.0").tool(count_words {}).serve_stdio().await
/// # }
/// ```
#[must_use = "a server does nothing until it is served"]
pub struct McpServer<D = ()> {
    config: ServerConfig,
    deps: Dep<D>,
    tools: Toolset<D>,
    approver: Option<Box<Approver>>,
    reveals_errors: bool,
}

impl McpServer {
    /// A server whose tools need no deps. Clients see its name and version.
    pub fn new(name: impl Into<String>, version: impl Into<String>) -> Self {
        Self::with_deps(name, version, ())
    }
}

impl<D: Send + Sync + 'static> McpServer<D> {
    /// A server whose tools get these deps, which all clients share.
    pub fn with_deps(
        name: impl Into<String>,
        version: impl Into<String>,
        deps: impl IntoDeps<D>,
    ) -> Self {
        let capabilities = ServerCapabilities::builder().enable_tools().build();
        let config =
            ServerConfig::new(capabilities).with_server_info(Implementation::new(name, version));
        Self {
            config,
            deps: deps.into_deps(),
            tools: Toolset::new(),
            approver: None,
            reveals_errors: false,
        }
    }

    /// Adds a tool, a toolset, or an agent's [`as_tool`](typed_agent::Agent::as_tool).
    pub fn tool(self, tool: impl IntoToolset<D>) -> Self {
        Self { tools: self.tools.with(tool), ..self }
    }

    /// Tells clients how to use the server.
    pub fn instructions(self, text: impl Into<String>) -> Self {
        Self { config: self.config.with_instructions(text), ..self }
    }

    /// Decides on each call that needs approval, given the tool's name and the arguments as the
    /// client sent them. A number with more digits than a `Value` holds is given as a string.
    ///
    /// Without an approver, every such call is refused.
    pub fn approver<F>(self, approve: impl Fn(String, Value) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = bool> + Send + 'static,
    {
        Self {
            approver: Some(Box::new(move |name, arguments| Box::pin(approve(name, arguments)))),
            ..self
        }
    }

    /// Tells clients why a tool failed. By default they read only a `ModelRetry`, and other errors
    /// go to `tracing`.
    pub fn reveal_errors(self) -> Self {
        Self { reveals_errors: true, ..self }
    }

    /// Serves one client on standard input and output, until it leaves. Nothing else may print to
    /// standard output.
    pub async fn serve_stdio(self) -> Result<(), Error> {
        let (input, output) = rmcp::transport::stdio();
        match self.into_handler().await?.serve((arguments::copy_in_lines(input), output)).await {
            Ok(service) => service.waiting().await.map(drop).map_err(broken),
            // The client left before its first request.
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(broken(error)),
        }
    }

    /// Opens a port for streamable HTTP. The options must name a token, or say that there is none.
    pub async fn listen(self, options: HttpOptions) -> Result<McpListener, Error> {
        McpListener::bind(self.into_handler().await?, options).await
    }

    /// Fails at once on a tool that is defined wrongly, and on two with one name.
    async fn into_handler(self) -> Result<Handler<D>, Error> {
        self.tools.tools(&self.context()).await?;
        Ok(Handler(Arc::new(self)))
    }

    fn context(&self) -> RunContext<D> {
        RunContext::from_deps(self.deps.clone())
    }
}

fn broken(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::new(ErrorKind::Connection, format!("the MCP server stopped: {error}")).with_source(error)
}

impl<D> fmt::Debug for McpServer<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpServer")
            .field("name", &self.config.server_info.name)
            .finish_non_exhaustive()
    }
}
