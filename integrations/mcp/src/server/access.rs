//! Whom a server over HTTP answers.

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::IntoResponse;
use axum::routing::get;
use futures_util::future::BoxFuture;
use reqwest::Url;
use serde_json::json;
use subtle::ConstantTimeEq;
use typed_agent::{Error, ErrorKind};

const METADATA: &str = "/.well-known/oauth-protected-resource";

#[derive(Clone)]
pub(super) enum Access {
    Undecided,
    Token(String),
    OAuth(Issuer),
    Open,
}

#[derive(Clone)]
pub(super) struct Issuer {
    pub url: String,
    pub scopes: Vec<String>,
    pub verify: Arc<dyn Fn(String, String) -> BoxFuture<'static, bool> + Send + Sync>,
}

impl Access {
    /// `url` is where clients reach the server.
    pub fn guard(self, router: Router, url: &str) -> Result<Router, Error> {
        let problem = match self {
            Self::Open => return Ok(router),
            Self::OAuth(issuer) => return issuer.guard(router, url),
            Self::Token(token) if !token.trim().is_empty() => {
                let verify = move |given: String| {
                    std::future::ready(given.as_bytes().ct_eq(token.as_bytes()).into())
                };
                return Ok(require_token(router, HeaderValue::from_static("Bearer"), verify));
            }
            Self::Token(_) => "the MCP server's `bearer_token` is empty",
            Self::Undecided => {
                "the MCP server has no `bearer_token` or `oauth`; give one, or call `without_token()` to admit any program"
            }
        };
        Err(Error::new(ErrorKind::Config, problem))
    }
}

impl Issuer {
    /// Tells clients where to sign in, as RFC 9728 has it.
    fn guard(self, router: Router, url: &str) -> Result<Router, Error> {
        let Self { url: issuer, scopes, verify } = self;
        parse_url("OAuth issuer", &issuer)?;
        let public = parse_url("`public_url`", url)?;
        let (origin, path) = (public.origin().ascii_serialization(), public.path());
        let path = path.trim_end_matches('/');
        let mut challenge = format!(r#"Bearer resource_metadata="{origin}{METADATA}{path}""#);
        if !scopes.is_empty() {
            challenge += &format!(r#", scope="{}""#, scopes.join(" "));
        }
        let is_legal = |scope: &String| {
            scope.bytes().all(|byte| byte.is_ascii_graphic() && !br#""\"#.contains(&byte))
        };
        let challenge =
            HeaderValue::try_from(challenge).ok().filter(|_| scopes.iter().all(is_legal));
        let challenge = challenge.ok_or_else(|| {
            Error::new(ErrorKind::Config, "an OAuth scope is ASCII, without spaces, `\"` or `\\`")
        })?;

        let metadata =
            json!({"resource": url, "authorization_servers": [issuer], "scopes_supported": scopes});
        let metadata = ([(header::CONTENT_TYPE, "application/json")], metadata.to_string());
        let metadata = get(move || async move { metadata });
        let audience = url.to_owned();
        Ok(require_token(router, challenge, move |token| verify(token, audience.clone()))
            .route(METADATA, metadata.clone())
            .route(&format!("{METADATA}/{{*path}}"), metadata))
    }
}

pub(super) fn parse_url(what: &str, url: &str) -> Result<Url, Error> {
    Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
        Error::new(ErrorKind::Config, format!("the MCP server's {what} must start with https://"))
    })
}

fn require_token<F: Future<Output = bool> + Send + 'static>(
    router: Router,
    challenge: HeaderValue,
    verify: impl Fn(String) -> F + Clone + Send + Sync + 'static,
) -> Router {
    router.layer(middleware::from_fn(move |request: Request, next: Next| {
        let (verdict, challenge) = (bearer_token(&request).map(&verify), challenge.clone());
        async move {
            if let Some(verdict) = verdict
                && verdict.await
            {
                return next.run(request).await;
            }
            (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, challenge)]).into_response()
        }
    }))
}

fn bearer_token(request: &Request) -> Option<String> {
    let (scheme, token) =
        request.headers().get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.to_owned())
}
