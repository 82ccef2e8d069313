//! Who sent a request.

use axum::http::{HeaderMap, StatusCode, header};
use subtle::ConstantTimeEq;
use typed_agent::{Dep, Error, ErrorKind, IntoDeps};

use crate::refusal::Refusal;

/// Who sent a request, as the application has established, and the deps of its run.
pub struct Caller<D = ()> {
    pub(crate) id: String,
    pub(crate) deps: Dep<D>,
}

impl<D> Caller<D> {
    /// `id` owns the conversations, so it must be the same for each request of one user, and for no
    /// other user's. An empty one is refused.
    pub fn new(id: impl Into<String>, deps: impl IntoDeps<D>) -> Self {
        Self { id: id.into(), deps: deps.into_deps() }
    }
}

impl<D> std::fmt::Debug for Caller<D> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Caller").field(&self.id).finish()
    }
}

/// A secret that requests bear.
#[derive(Clone)]
pub(crate) struct Token(pub String);

impl Token {
    pub fn validate(&self) -> Result<(), Error> {
        if self.0.is_empty() || !self.0.bytes().all(|byte| byte.is_ascii_graphic()) {
            let message = "a token must be printable ASCII with no spaces, and not empty";
            return Err(Error::new(ErrorKind::Config, message));
        }
        Ok(())
    }

    pub fn admit(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let value = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
        match value.and_then(|value| value.split_once(' ')) {
            Some((scheme, token))
                if scheme.eq_ignore_ascii_case("bearer")
                    && token.trim().as_bytes().ct_eq(self.0.as_bytes()).into() =>
            {
                Ok(())
            }
            _ => Err(Refusal::new(
                StatusCode::UNAUTHORIZED,
                "invalid_api_key",
                "Send the token as `Authorization: Bearer …`.",
            )),
        }
    }
}
