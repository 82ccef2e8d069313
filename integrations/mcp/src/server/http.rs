//! The streamable HTTP transport, and who may use it.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::middleware;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::TcpListener;
use typed_agent::{Error, ErrorKind};

use super::access::{Access, Issuer, parse_url};
use super::{Handler, arguments, broken};

const PATH: &str = "/mcp";

/// Where a server listens, and whom it answers. Requests from web pages, which carry an `Origin`,
/// are refused unless it is [allowed](Self::allow_origin).
#[derive(Clone)]
#[must_use]
pub struct HttpOptions {
    address: SocketAddr,
    hosts: Vec<String>,
    origins: Vec<String>,
    public_url: Option<String>,
    access: Access,
}

impl HttpOptions {
    /// This port on 127.0.0.1, or any free one for 0.
    /// Go on with [`bearer_token`](Self::bearer_token), [`oauth`](Self::oauth) or
    /// [`without_token`](Self::without_token).
    pub fn port(port: u16) -> Self {
        Self {
            address: (Ipv4Addr::LOCALHOST, port).into(),
            hosts: Vec::new(),
            origins: Vec::new(),
            public_url: None,
            access: Access::Undecided,
        }
    }

    /// Listens on another address. The server has no TLS, so put a proxy in front of one that
    /// others can reach.
    pub fn address(mut self, address: impl Into<IpAddr>) -> Self {
        self.address.set_ip(address.into());
        self
    }

    /// Also answers requests whose `Host` is this name. Loopback names and the listening address
    /// always pass.
    pub fn allow_host(mut self, host: impl Into<String>) -> Self {
        self.hosts.push(host.into());
        self
    }

    /// Also answers web pages of this origin, such as `https://app.example.com:443`. Without a port,
    /// or with `:*`, any port passes. The server sends no CORS headers.
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.origins.push(origin.into());
        self
    }

    /// Answers only requests that carry this token in their `Authorization` header.
    pub fn bearer_token(self, token: impl Into<String>) -> Self {
        Self { access: Access::Token(token.into()), ..self }
    }

    /// Sends clients to sign in at the authorization server `issuer` and ask for `scopes`, and
    /// answers only requests whose token passes `verify`.
    ///
    /// `verify` gets the token and this server's URL. It must check that the token is valid, has the
    /// scopes, and was issued for that URL.
    pub fn oauth<F>(
        self,
        issuer: impl Into<String>,
        scopes: &[&str],
        verify: impl Fn(String, String) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = bool> + Send + 'static,
    {
        let issuer = Issuer {
            url: issuer.into(),
            scopes: scopes.iter().map(ToString::to_string).collect(),
            verify: Arc::new(move |token, audience| Box::pin(verify(token, audience))),
        };
        Self { access: Access::OAuth(issuer), ..self }
    }

    /// The URL at which clients reach the server through a proxy. Its host is allowed, and OAuth
    /// tokens are issued for it.
    pub fn public_url(self, url: impl Into<String>) -> Self {
        Self { public_url: Some(url.into()), ..self }
    }

    /// Answers every program that can reach the address. On 127.0.0.1, that includes those of other
    /// users.
    pub fn without_token(self) -> Self {
        Self { access: Access::Open, ..self }
    }
}

/// A server whose port is open. [`McpServer::listen`](super::McpServer::listen) makes one.
#[must_use = "no request is answered until `serve` is awaited"]
pub struct McpListener {
    socket: TcpListener,
    address: SocketAddr,
    router: Router,
    config: StreamableHttpServerConfig,
}

impl McpListener {
    pub(super) async fn bind<D: Send + Sync + 'static>(
        handler: Handler<D>,
        HttpOptions { address, mut hosts, origins, public_url, access }: HttpOptions,
    ) -> Result<Self, Error> {
        let socket = TcpListener::bind(address).await.map_err(|error| {
            let message = format!("the MCP server cannot listen on {address}: {error}");
            Error::new(ErrorKind::Config, message).with_source(error)
        })?;
        let address = socket.local_addr().map_err(broken)?;
        let url = public_url.clone().unwrap_or_else(|| format!("http://{address}{PATH}"));
        if let Some(url) = &public_url {
            hosts.extend(parse_url("`public_url`", url)?.host_str().map(str::to_owned));
        }

        let mut config = StreamableHttpServerConfig::default().enforce_origin_validation();
        config.allowed_origins = origins;
        config.allowed_hosts.extend(hosts.into_iter().chain([address.to_string()]));
        // The limit is for the body as it was sent, without the copy of its arguments.
        let body_limit = DefaultBodyLimit::max(std::mem::replace(
            &mut config.max_request_body_bytes,
            usize::MAX,
        ));
        let sessions = Arc::new(LocalSessionManager::default());
        let service =
            StreamableHttpService::new(move || Ok(handler.clone()), sessions, config.clone());
        let mut router = Router::new().route_service(PATH, service);
        router = router.layer(middleware::from_fn(arguments::copy_in_body)).layer(body_limit);
        Ok(Self { socket, address, router: access.guard(router, &url)?, config })
    }

    /// The URL to give to clients.
    pub fn url(&self) -> String {
        format!("http://{}{PATH}", self.address)
    }

    /// Answers requests until this future is dropped, which also ends the clients' sessions.
    pub async fn serve(self) -> Result<(), Error> {
        let stop = self.config.cancellation_token;
        let _stop_on_drop = stop.clone().drop_guard();
        axum::serve(self.socket, self.router)
            .with_graceful_shutdown(stop.cancelled_owned())
            .await
            .map_err(broken)
    }
}

impl fmt::Debug for HttpOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpOptions").field("address", &self.address).finish_non_exhaustive()
    }
}

impl fmt::Debug for McpListener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("McpListener").field(&self.address).finish()
    }
}
