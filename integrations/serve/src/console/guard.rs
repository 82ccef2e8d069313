//! Serves the page's files, and keeps other sites and strangers from the console.

use axum::Router;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::Response;
use axum::routing::get;

use crate::caller::Token;
use crate::refusal::Refusal;

const SCRIPT: &str = "text/javascript; charset=utf-8";

/// They hold nothing of the agent, so they need no token.
const FILES: &[(&str, &str, &str)] = &[
    ("/", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("/console/style.css", "text/css; charset=utf-8", include_str!("page/style.css")),
    ("/console/api.js", SCRIPT, include_str!("page/api.js")),
    ("/console/chat.js", SCRIPT, include_str!("page/chat.js")),
    ("/console/decisions.js", SCRIPT, include_str!("page/decisions.js")),
    ("/console/dom.js", SCRIPT, include_str!("page/dom.js")),
    ("/console/graph.js", SCRIPT, include_str!("page/graph.js")),
    ("/console/main.js", SCRIPT, include_str!("page/main.js")),
    ("/console/panels.js", SCRIPT, include_str!("page/panels.js")),
    ("/console/timeline.js", SCRIPT, include_str!("page/timeline.js")),
    ("/console/tools.js", SCRIPT, include_str!("page/tools.js")),
];

/// The page loads nothing from elsewhere, cannot be framed, and cannot parse a string as HTML.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";

pub(super) fn protect(api: Router, token: Token) -> Router {
    let api = api.route_layer(middleware::from_fn_with_state(token, check_token));
    let with_file =
        |router: Router, &(path, media_type, text): &(_, &'static str, &'static str)| {
            router.route(path, get(async move || ([(header::CONTENT_TYPE, media_type)], text)))
        };
    FILES.iter().fold(api, with_file).route_layer(middleware::from_fn(check_origin))
}

async fn check_token(
    State(token): State<Token>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    token.admit(request.headers())?;
    Ok(next.run(request).await)
}

async fn check_origin(request: Request, next: Next) -> Result<Response, Refusal> {
    if !is_own_origin(request.headers()) {
        let message = "The console answers only its own page, at localhost or a loopback address.";
        return Err(Refusal::new(StatusCode::FORBIDDEN, "foreign_origin", message));
    }
    let mut response = next.run(request).await;
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    Ok(response)
}

/// The host is checked too, since another site can make its own name resolve to 127.0.0.1.
fn is_own_origin(headers: &HeaderMap) -> bool {
    let host = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    host.is_some_and(|host| {
        matches!(host.host(), "localhost" | "127.0.0.1" | "[::1]")
            && headers.get(header::ORIGIN).is_none_or(|origin| *origin == format!("http://{host}"))
    })
}
