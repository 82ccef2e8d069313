//! Tools and agents, as a server.

mod access;
mod arguments;
mod call;
mod content;
mod form;
mod handler;
mod http;
mod progress;
mod prompts;
mod resources;
mod tools;
mod uri_template;

use std::fmt;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use handler::Handler;
pub use http::{HttpOptions, McpListener};
use rmcp::ServiceExt;
use rmcp::model::{Implementation, RequestStateCodec, ServerCapabilities, ServerConfig};
use rmcp::service::ServerInitializeError;
use serde_json::Value;
use typed_agent::{Dep, Error, ErrorKind, IntoDeps, IntoToolset, RunContext, Toolset};

type Approver = dyn Fn(String, Value) -> BoxFuture<'static, bool> + Send + Sync;

/// Serves tools, toolsets, agents, resources and prompts to MCP clients.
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
    prompts: Toolset<D>,
    resources: Vec<(String, Toolset<D>)>,
    state_key: Option<Vec<u8>>,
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
            prompts: Toolset::new(),
            resources: Vec::new(),
            state_key: None,
            approver: None,
            reveals_errors: false,
        }
    }

    /// Adds a tool, a toolset, or an agent's [`as_tool`](typed_agent::Agent::as_tool).
    pub fn tool(self, tool: impl IntoToolset<D>) -> Self {
        Self { tools: self.tools.with(tool), ..self }
    }

    /// Serves what a tool returns as the resource at `uri`. Clients do not see it as a tool.
    ///
    /// In a template such as `notes://{number}`, each variable is a parameter of the tool. `{name}`
    /// stands for one segment, and `{+path}` for any number.
    pub fn resource(mut self, uri: impl Into<String>, read: impl IntoToolset<D>) -> Self {
        self.config.capabilities.resources.get_or_insert_default();
        self.config.capabilities.completions.get_or_insert_default();
        self.resources.push((uri.into(), read.into_toolset()));
        self
    }

    /// Serves a tool, or each of a toolset, as a prompt: its parameters are the prompt's arguments,
    /// and what it returns is the user's message. Clients do not see it as a tool.
    pub fn prompt(mut self, write: impl IntoToolset<D>) -> Self {
        self.config.capabilities.prompts.get_or_insert_default();
        self.config.capabilities.completions.get_or_insert_default();
        Self { prompts: self.prompts.with(write), ..self }
    }

    /// The secret, of at least 32 bytes, that signs what a client keeps of a call while a person
    /// answers its question. Replicas must share one. By default each start makes its own.
    pub fn state_key(self, key: impl Into<Vec<u8>>) -> Self {
        Self { state_key: Some(key.into()), ..self }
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
    async fn into_handler(mut self) -> Result<Handler<D>, Error> {
        let ctx = self.context();
        self.tools.tools(&ctx).await?;
        self.prompts.tools(&ctx).await?;
        let resources = resources::checked(std::mem::take(&mut self.resources), &ctx).await?;
        let key = match self.state_key.take() {
            Some(key) => key,
            None => random_key()?,
        };
        let seal = RequestStateCodec::try_new(key).map_err(|_| {
            Error::new(ErrorKind::Config, "the MCP server's `state_key` has fewer than 32 bytes")
        })?;
        Ok(Handler { server: Arc::new(self), resources: resources.into(), seal: Arc::new(seal) })
    }

    fn context(&self) -> RunContext<D> {
        RunContext::from_deps(self.deps.clone())
    }
}

fn random_key() -> Result<Vec<u8>, Error> {
    let mut key = vec![0; 32];
    getrandom::fill(&mut key).map_err(|error| {
        Error::new(ErrorKind::Config, format!("the system gave no random `state_key`: {error}"))
    })?;
    Ok(key)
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
