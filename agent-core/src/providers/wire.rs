//! Shows what went over the wire.

use std::sync::Arc;

use reqwest::Url;
use reqwest::header::HeaderMap;

use super::credentials::Secrets;

pub(super) type Observer = Arc<dyn Fn(&Exchange) + Send + Sync>;

/// One attempt of a request, as it went over the wire, with keys replaced by `[key]`.
///
/// ```
/// let model = typed_agent::providers::HttpModel::builder("ollama:qwen2.5")
///     .on_exchange(|exchange| eprintln!("{} -> {:?}: {}", exchange.request, exchange.status, exchange.response))
///     .build()?;
/// # Ok::<(), typed_agent::Error>(())
/// ```
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Exchange {
    /// Where it was sent.
    pub url: String,
    /// The headers that this library set.
    pub headers: Vec<(String, String)>,
    /// The request's body.
    pub request: String,
    /// `None` if no reply began.
    pub status: Option<u16>,
    /// The reply's body, as far as it came.
    pub response: String,
}

/// Reports its exchange when it is dropped, so that one that fails or is cancelled is seen too.
pub(super) struct Recording<'a> {
    pub observer: &'a Observer,
    pub secrets: &'a Secrets,
    pub url: &'a Url,
    pub headers: &'a HeaderMap,
    pub request: bytes::Bytes,
    pub status: Option<u16>,
    pub response: Vec<u8>,
}

impl Drop for Recording<'_> {
    fn drop(&mut self) {
        let shown = |bytes: &[u8]| self.secrets.hide(&String::from_utf8_lossy(bytes));
        let headers = self.headers.iter().map(|(name, value)| {
            (
                name.to_string(),
                if value.is_sensitive() {
                    Secrets::HIDDEN.to_owned()
                } else {
                    shown(value.as_bytes())
                },
            )
        });
        (self.observer)(&Exchange {
            url: shown(self.url.as_str().as_bytes()),
            headers: headers.collect(),
            request: shown(&self.request),
            status: self.status,
            response: shown(&self.response),
        });
    }
}
