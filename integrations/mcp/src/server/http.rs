//! The streamable HTTP transport, and who may use it.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;
use typed_agent::{Error, ErrorKind};

use super::{Handler, arguments, broken};

const PATH: &str = "/mcp";

/// Where a server listens, and whom it answers. Requests from web pages, which carry an `Origin`,
/// are always refused.
#[derive(Clone)]
#[must_use]
pub struct HttpOptions {
    address: SocketAddr,
    hosts: Vec<String>,
    access: Access,
}

#[derive(Clone)]
enum Access {
    Undecided,
    Token(String),
    Open,
}

impl HttpOptions {
    /// This port on 127.0.0.1, or any free one for 0.
    /// Go on with [`bearer_token`](Self::bearer_token) or [`without_token`](Self::without_token).
    pub fn port(port: u16) -> Self {
        Self {
            address: (Ipv4Addr::LOCALHOST, port).into(),
            hosts: Vec::new(),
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

    /// Answers only requests that carry this token in their `Authorization` header.
    pub fn bearer_token(self, token: impl Into<String>) -> Self {
        Self { access: Access::Token(token.into()), ..self }
    }

    /// Answers every program that can reach the address. On 127.0.0.1, that includes those of other
    /// users.
    pub fn without_token(self) -> Self {
        Self { access: Access::Open, ..self }
    }
}

impl Access {
    fn token(self) -> Result<Option<String>, Error> {
        let problem = match self {
            Self::Open => return Ok(None),
            Self::Token(token) if !token.trim().is_empty() => return Ok(Some(token)),
            Self::Token(_) => "the MCP server's `bearer_token` is empty",
            Self::Undecided => {
                "the MCP server has no `bearer_token`; give one, or call `without_token()` to admit any program"
            }
        };
        Err(Error::new(ErrorKind::Config, problem))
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
        HttpOptions { address, hosts, access }: HttpOptions,
    ) -> Result<Self, Error> {
        let token = access.token()?;
        let socket = TcpListener::bind(address).await.map_err(|error| {
            let message = format!("the MCP server cannot listen on {address}: {error}");
            Error::new(ErrorKind::Config, message).with_source(error)
        })?;
        let address = socket.local_addr().map_err(broken)?;

        let mut config = StreamableHttpServerConfig::default().enforce_origin_validation();
        config.allowed_hosts.extend(hosts.into_iter().chain([address.to_string()]));
        // The limit is for the body as it was sent, without the copy of its arguments.
        let body_limit = DefaultBodyLimit::max(std::mem::replace(
            &mut config.max_request_body_bytes,
            usize::MAX,
        ));
        let sessions = Arc::new(LocalSessionManager::default());
        let service = StreamableHttpService::new(
            move || Ok(Handler(server.clone())),
            sessions,
            config.clone(),
        );
        let mut router = Router::new().route_service(PATH, service);
        router = router.layer(middleware::from_fn(arguments::copy_in_body)).layer(body_limit);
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
        axum::serve(self.socket, self.router)
            .with_graceful_shutdown(stop.cancelled_owned())
            .await
            .map_err(broken)
    }
}

async fn require_token(State(token): State<String>, request: Request, next: Next) -> Response {
    let given = request
        .headers()
        .get(header::AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.split_once(' '));
    match given {
        Some((scheme, given))
            if scheme.eq_ignore_ascii_case("bearer")
                && given.as_bytes().ct_eq(token.as_bytes()).into() =>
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
