//! How a client signs in.

mod challenge;
mod loopback;
mod signer;
mod store;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub(super) use challenge::Challenge;
use futures_util::future::BoxFuture;
pub(super) use signer::Signer;

type BoxError = Box<dyn std::error::Error + Send + Sync>;
type Visit = dyn Fn(String) -> BoxFuture<'static, Result<String, BoxError>> + Send + Sync;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

/// How to sign in to a server, for [`HttpConnector::oauth`](super::HttpConnector::oauth).
///
/// ```no_run
/// use typed_agent_mcp::{McpClient, OAuth};
///
/// # async fn connect() -> Result<(), typed_agent::Error> {
/// let oauth = OAuth::browser(|url| eprintln!("Sign in at {url}")).token_folder("tokens");
/// let wiki = McpClient::http("https://wiki.example.com/mcp").oauth(oauth).connect().await?;
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
#[must_use]
pub struct OAuth {
    flow: Flow,
    client: Option<Client>,
    metadata_url: Option<String>,
    name: String,
    scopes: Vec<String>,
    port: u16,
    folder: Option<PathBuf>,
    allows_private_network: bool,
    timeout: Duration,
}

#[derive(Clone)]
enum Flow {
    Browser(Arc<dyn Fn(&str) + Send + Sync>),
    Redirect { uri: String, visit: Arc<Visit> },
    ClientCredentials,
}

/// A client that was registered beforehand.
#[derive(Clone)]
struct Client {
    issuer: String,
    id: String,
    secret: Option<String>,
}

impl OAuth {
    fn new(flow: Flow) -> Self {
        Self {
            flow,
            client: None,
            metadata_url: None,
            name: "typed-agent".into(),
            scopes: Vec::new(),
            port: 0,
            folder: None,
            allows_private_network: false,
            timeout: DEFAULT_TIMEOUT,
        }
    }

    /// For a person at this machine. `show` prints or opens the page to sign in at, and the browser
    /// comes back to `http://127.0.0.1:PORT/callback`.
    pub fn browser(show: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self::new(Flow::Browser(Arc::new(show)))
    }

    /// For an application with a redirect URI of its own. `visit` sends its user to the page that
    /// it is given, and returns the whole URL at which they came back.
    pub fn redirect<F, E>(
        redirect_uri: impl Into<String>,
        visit: impl Fn(String) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<String, E>> + Send + 'static,
        E: Into<Box<dyn std::error::Error + Send + Sync>>,
    {
        let visit: Arc<Visit> = Arc::new(move |page| {
            let visit = visit(page);
            Box::pin(async { visit.await.map_err(Into::into) })
        });
        Self::new(Flow::Redirect { uri: redirect_uri.into(), visit })
    }

    /// For a program that acts as itself, with no person. The secret goes only to `issuer`.
    pub fn client_credentials(issuer: &str, id: &str, secret: &str) -> Self {
        Self::new(Flow::ClientCredentials).client(issuer, id, Some(secret))
    }

    /// Uses a client that you have registered with the authorization server `issuer`, and refuses
    /// to sign in at any other. Without one, the client registers itself.
    pub fn client(self, issuer: &str, id: &str, secret: Option<&str>) -> Self {
        let client =
            Client { issuer: issuer.into(), id: id.into(), secret: secret.map(Into::into) };
        Self { client: Some(client), ..self }
    }

    /// The HTTPS URL of your client ID metadata document, for servers that take one.
    pub fn client_metadata_url(self, url: impl Into<String>) -> Self {
        Self { metadata_url: Some(url.into()), ..self }
    }

    /// The name that the person sees, if the client registers itself.
    pub fn client_name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Asks for these scopes, and for any that the server demands. By default it asks for those that
    /// the server names.
    pub fn scopes(self, scopes: &[&str]) -> Self {
        Self { scopes: scopes.iter().map(ToString::to_string).collect(), ..self }
    }

    /// The port that the [`browser`](Self::browser) comes back to; any free one by default.
    pub fn port(self, port: u16) -> Self {
        Self { port, ..self }
    }

    /// Keeps tokens in this folder, so that the next start need not sign in. Give each person their
    /// own. By default tokens stay in memory.
    pub fn token_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    /// Lets a server that is named by its host name send the client to an authorization server at
    /// a private address, as in a company's network.
    pub fn allow_private_network(self) -> Self {
        Self { allows_private_network: true, ..self }
    }

    /// How long signing in may take; five minutes by default.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }
}

impl fmt::Debug for OAuth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OAuth").field("scopes", &self.scopes).finish_non_exhaustive()
    }
}
