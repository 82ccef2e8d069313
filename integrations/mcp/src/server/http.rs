//! The streamable HTTP transport, and who may use it.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;
use typed_agent::{Error, ErrorKind};

use super::{Handler, broken};

const PATH: &str = "/mcp";

/// Where a server listens, and whom it answers. Requests from web pages, which carry an `Origin`, are always refused.
#[derive(Clone)]
#[must_use]
pub struct HttpOptions {
    address: SocketAddr,
    hosts: Vec<String>,
    token: Option<String>,
}

impl HttpOptions {
    /// This port on 127.0.0.1, for any program on the machine.
    pub fn port(port: u16) -> Self {
        Self { address: (Ipv4Addr::LOCALHOST, port).into(), hosts: Vec::new(), token: None }
    }

    /// Listens on another address. The server has no TLS, so put a proxy in front of one that others can reach.
    pub fn address(mut self, address: impl Into<IpAddr>) -> Self {
        self.address.set_ip(address.into());
        self
    }

    /// Also answers requests whose `Host` is this name. Loopback names and the listening address always pass.
    pub fn allow_host(mut self, host: impl Into<String>) -> Self {
        self.hosts.push(host.into());
        self
    }

    /// Answers only requests that carry this token in their `Authorization` header.
    pub fn bearer_token(self, token: impl Into<String>) -> Self {
        Self { token: Some(token.into()), ..self }
    }
}

impl From<u16> for HttpOptions {
    fn from(port: u16) -> Self {
        Self::port(port)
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
        Handler(server): Handler<D>,
        HttpOptions { address, hosts, token }: HttpOptions,
    ) -> Result<Self, Error> {
        if token.as_ref().is_some_and(|token| token.trim().is_empty()) {
            return Err(Error::new(ErrorKind::Config, "the MCP server's `bearer_token` is empty"));
        }
        let socket = TcpListener::bind(address).await.map_err(|error| {
            let message = format!("the MCP server cannot listen on {address}: {error}");
            Error::new(ErrorKind::Config, message).with_source(error)
        })?;
        let address = socket.local_addr().map_err(broken)?;

        let mut config = StreamableHttpServerConfig::default().enforce_origin_validation();
        config.allowed_hosts.extend(hosts.into_iter().chain([address.to_string()]));
        let sessions = Arc::new(LocalSessionManager::default());
        let service = StreamableHttpService::new(move || Ok(Handler(server.clone())), sessions, config.clone());
        let mut router = Router::new().route_service(PATH, service);
        if let Some(token) = token {
            router = router.layer(middleware::from_fn_with_state(token, require_token));
        }
        Ok(Self { socket, address, router, config })
    }

    /// The URL to give to clients.
    pub fn url(&self) -> String {
        format!("http://{}{PATH}", self.address)
    }

    /// Answers requests until this future is dropped, which also ends the clients' sessions.
    pub async fn serve(self) -> Result<(), Error> {
        let stop = self.config.cancellation_token;
        let _stop_on_drop = stop.clone().drop_guard();
        axum::serve(self.socket, self.router).with_graceful_shutdown(stop.cancelled_owned()).await.map_err(broken)
    }
}

async fn require_token(State(token): State<String>, request: Request, next: Next) -> Response {
    let given = request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    match given {
        Some((scheme, given))
            if scheme.eq_ignore_ascii_case("bearer") && given.as_bytes().ct_eq(token.as_bytes()).into() =>
        {
            next.run(request).await
        }
        _ => (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")]).into_response(),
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
