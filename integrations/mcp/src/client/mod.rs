//! A connection to a server.

mod call;
mod catalog;
mod connector;
mod content;
mod endpoint;
mod exchange;
mod inbox;
mod oauth;
mod question;
mod secrets;
mod tools;

use std::ffi::OsString;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub use catalog::{McpPrompt, McpResource, PromptArgument};
use connector::Options;
pub use connector::{HttpConnector, StdioConnector};
use endpoint::{Endpoint, Failure};
use oauth::Challenge;
pub use oauth::OAuth;
use rmcp::ServiceError;
use tokio::sync::Mutex;
use tokio_util::task::AbortOnDropHandle;
use tools::Session;
use typed_agent::{Error, ErrorKind, Toolset};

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
    options: Options,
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

    async fn connect(endpoint: Endpoint, options: Options) -> Result<Self, Error> {
        let endpoint = Arc::new(endpoint);
        let open = || within(options.timeout, &endpoint, Session::open(&endpoint, options));
        let session = Mutex::new(endpoint.signed_in(open).await?);
        Ok(Self(Arc::new(Connection { endpoint, options, session })))
    }

    /// The server's tools, for an agent with any deps. The list is fetched again before each model
    /// request.
    pub fn toolset<D: ?Sized + 'static>(&self) -> Toolset<D> {
        let client = self.clone();
        // Asking every time also works for servers that announce changes late or never.
        let tools = Toolset::dynamic(move |_| {
            let listing = client
                .request("did not list its tools", |session| async move { session.tools().await });
            async move { Ok(listing.await?) }
        });
        tools.project(|_| &())
    }

    /// Makes a request that has no effect, and so can be sent again.
    fn request<T, F, R>(
        &self,
        what: &'static str,
        send: R,
    ) -> impl Future<Output = Result<T, Error>> + use<T, F, R>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, ServiceError>> + Send,
        R: Fn(Arc<Session>) -> F + Send + Sync + 'static,
    {
        let connection = self.0.clone();
        let work = async move {
            let Connection { endpoint, options, .. } = &*connection;
            let attempt = || within(options.timeout, endpoint, connection.attempt(what, &send));
            endpoint.signed_in(attempt).await
        };
        // In a task of its own, so that a run which waits for its reader holds no lock that other
        // runs need.
        async move { detached(work).await? }
    }
}

impl Connection {
    async fn attempt<T, F: Future<Output = Result<T, ServiceError>>>(
        &self,
        what: &str,
        send: &impl Fn(Arc<Session>) -> F,
    ) -> Result<T, Failure> {
        let session = self.session.lock().await.clone();
        let result = match send(session.clone()).await {
            Err(error) if is_broken(&error) => send(self.replace(&session).await?).await,
            result => result,
        };
        result.map_err(|error| self.endpoint.failure(what, &error))
    }

    async fn replace(&self, broken: &Arc<Session>) -> Result<Arc<Session>, Failure> {
        let mut session = self.session.lock().await;
        // Another run may have replaced it already.
        if Arc::ptr_eq(&session, broken) {
            tracing::warn!(server = %self.endpoint, "connecting again to an MCP server");
            *session = Session::open(&self.endpoint, self.options).await?;
        }
        Ok(session.clone())
    }
}

fn is_broken(error: &ServiceError) -> bool {
    match error {
        ServiceError::TransportSend(error) => Challenge::of(error).is_none(),
        error => matches!(error, ServiceError::TransportClosed),
    }
}

/// Runs `work` in a task, which ends if this future is dropped.
async fn detached<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
) -> Result<T, Error> {
    AbortOnDropHandle::new(tokio::spawn(work)).await.map_err(|error| {
        Error::new(ErrorKind::Connection, format!("the MCP client stopped: {error}"))
    })
}

/// No lock here is held while anything can panic.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

async fn within<T>(
    timeout: Duration,
    endpoint: &Endpoint,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    tokio::time::timeout(timeout, work).await.unwrap_or_else(|_| {
        let message = format!(
            "the MCP server `{endpoint}` did not answer within its `timeout` of {timeout:?}"
        );
        Err(Error::new(ErrorKind::Timeout, message).into())
    })
}

impl fmt::Debug for McpClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("McpClient").field(&self.0.endpoint.to_string()).finish()
    }
}
