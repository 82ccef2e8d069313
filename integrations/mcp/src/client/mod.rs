//! The tools of a server, as a toolset.

mod call;
mod connector;
mod content;
mod endpoint;
mod secrets;
mod tools;

use std::ffi::OsString;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub use connector::{HttpConnector, StdioConnector};
use endpoint::Endpoint;
use rmcp::ServiceError;
use tokio::sync::Mutex;
use tokio_util::task::AbortOnDropHandle;
use tools::Session;
use typed_agent::{Error, ErrorKind, Tool, Toolset};

/// A connection to an MCP server. Clones share it, and it closes once they and their toolsets are
/// dropped.
///
/// ```no_run
/// use typed_agent::{Agent, Tool};
/// use typed_agent_mcp::McpClient;
///
/// # async fn build() -> Result<(), typed_agent::Error> {
/// let wiki = McpClient::http("http://127.0.0.1:8000/mcp").connect().await?;
/// let tools = wiki.toolset().prefixed("wiki").map(Tool::approval);
/// let agent: Agent = Agent::builder().model("ollama:qwen2.5").tool(tools).build()?;
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct McpClient(Arc<Connection>);

struct Connection {
    endpoint: Arc<Endpoint>,
    timeout: Duration,
    session: Mutex<Arc<Session>>,
}

impl McpClient {
    /// Prepares to start a server as a child process, and to talk to it over its standard input and
    /// output.
    pub fn stdio(
        program: impl Into<OsString>,
        args: impl IntoIterator<Item: Into<OsString>>,
    ) -> StdioConnector {
        StdioConnector::new(program.into(), args.into_iter().map(Into::into).collect())
    }

    /// Prepares to reach a server over streamable HTTP.
    pub fn http(url: impl Into<String>) -> HttpConnector {
        HttpConnector::new(url.into())
    }

    async fn connect(endpoint: Endpoint, timeout: Duration) -> Result<Self, Error> {
        let endpoint = Arc::new(endpoint);
        let session = within(timeout, &endpoint, Session::open(&endpoint)).await?;
        Ok(Self(Arc::new(Connection { endpoint, timeout, session: Mutex::new(session) })))
    }

    /// The server's tools, for an agent with any deps. The list is fetched again before each model
    /// request.
    pub fn toolset<D: ?Sized + 'static>(&self) -> Toolset<D> {
        let connection = self.0.clone();
        let tools = Toolset::dynamic(move |_| {
            let connection = connection.clone();
            let listing = async move {
                within(connection.timeout, &connection.endpoint, connection.tools()).await
            };
            // In a task of its own, so that a run which waits for its reader holds no lock that
            // other runs need.
            async move { Ok(AbortOnDropHandle::new(tokio::spawn(listing)).await??) }
        });
        tools.project(|_| &())
    }
}

impl Connection {
    // Asking every time also works for servers that announce changes late or never.
    async fn tools(&self) -> Result<Vec<Tool>, Error> {
        let session = self.session.lock().await.clone();
        let tools = match session.tools().await {
            Err(ServiceError::TransportClosed | ServiceError::TransportSend(_)) => {
                self.replace(&session).await?.tools().await
            }
            tools => tools,
        };
        tools.map_err(|error| self.endpoint.service_error("did not list its tools", &error))
    }

    async fn replace(&self, broken: &Arc<Session>) -> Result<Arc<Session>, Error> {
        let mut session = self.session.lock().await;
        // Another run may have replaced it already.
        if Arc::ptr_eq(&session, broken) {
            tracing::warn!(server = %self.endpoint, "connecting again to an MCP server");
            *session = Session::open(&self.endpoint).await?;
        }
        Ok(session.clone())
    }
}

async fn within<T>(
    timeout: Duration,
    endpoint: &Endpoint,
    work: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    tokio::time::timeout(timeout, work).await.unwrap_or_else(|_| {
        let message = format!(
            "the MCP server `{endpoint}` did not answer within its `timeout` of {timeout:?}"
        );
        Err(Error::new(ErrorKind::Timeout, message))
    })
}

impl fmt::Debug for McpClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("McpClient").field(&self.0.endpoint.to_string()).finish()
    }
}
