//! Turns a model string, the environment and the user's options into a model.

use std::net::IpAddr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Url, redirect, retry};

use super::catalog::{PROVIDERS, Provider, prefixes};
use super::codec::Target;
use super::transport::Transport;
use super::{HttpModel, ollama};
use crate::model::{Grammar, Profile};
use crate::{AnyModel, Error};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const HOSTED_SILENCE: Duration = Duration::from_secs(10 * 60);
/// A local model may have to be loaded, and then write its whole reply on a CPU.
const LOCAL_SILENCE: Duration = Duration::from_secs(30 * 60);
const NETWORK_RETRIES: u32 = 8;

/// The options of an [`HttpModel`].
#[derive(Default)]
#[must_use]
pub struct HttpModelBuilder {
    name: String,
    base_url: Option<String>,
    api_key: Option<String>,
    headers: Vec<(String, String)>,
    client: Option<Client>,
    silence: Option<Duration>,
    retries: Option<u32>,
    profile: Option<Profile>,
    strict_tools: Option<bool>,
    prompt_caching: Option<bool>,
    context_size: Option<u32>,
}

impl HttpModelBuilder {
    pub(super) fn new(name: String) -> Self {
        Self { name, ..Self::default() }
    }

    /// The server, in place of the provider's variable or default.
    pub fn base_url(self, url: impl Into<String>) -> Self {
        Self { base_url: Some(url.into()), ..self }
    }

    /// The key, in place of the provider's variable.
    pub fn api_key(self, key: impl Into<String>) -> Self {
        Self { api_key: Some(key.into()), ..self }
    }

    /// Sets a header on every request.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Your own client, for its proxy, certificates, connect timeout or pool.
    ///
    /// For `google:` it must not follow redirects, since reqwest would send that key header along.
    pub fn client(self, client: Client) -> Self {
        Self { client: Some(client), ..self }
    }

    /// How long the server may send nothing: 10 minutes by default, and 30 for a local server.
    pub fn silence_timeout(self, timeout: Duration) -> Self {
        Self { silence: Some(timeout), ..self }
    }

    /// How often a request is sent again after 408, 429, 5xx or a connection error; 8 by default.
    pub fn network_retries(self, retries: u32) -> Self {
        Self { retries: Some(retries), ..self }
    }

    /// What the model can do, where you know better than the built-in table.
    pub fn profile(self, profile: Profile) -> Self {
        Self { profile: Some(profile), ..self }
    }

    /// Whether the provider enforces tool schemas that it can express. On by default for OpenAI's models only.
    pub fn strict_tools(self, strict: bool) -> Self {
        Self { strict_tools: Some(strict), ..self }
    }

    /// Whether to ask for prompt caching where it must be asked for. On by default for Claude.
    pub fn prompt_caching(self, caching: bool) -> Self {
        Self { prompt_caching: Some(caching), ..self }
    }

    /// For Ollama: a fixed context, in tokens. By default it starts as the server's, and grows when a prompt needs it.
    pub fn context_size(self, tokens: u32) -> Self {
        Self { context_size: Some(tokens), ..self }
    }

    /// Checks the configuration. Nothing is sent.
    pub fn build(self) -> Result<AnyModel, Error> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let (provider, model) = self.provider_and_model()?;
        let base = self.base(provider)?;
        let is_default_host = Url::parse(provider.base_url).is_ok_and(|default| default.host() == base.host());
        let host = base.host_str().unwrap_or_default();
        let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
        let is_loopback = host == "localhost" || address.is_ok_and(|address| address.is_loopback());

        let key = self.api_key.clone().or_else(|| variable(provider.key_variable));
        let key = key.map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
        if key.is_none() && !is_loopback && (is_default_host || provider.base_url.is_empty()) {
            return Err(Error::config(format!("`{}` needs a key; set {}", self.name, provider.key_variable)));
        }

        let mut quirks = provider.quirks_of(model);
        quirks.profile = self.profile.unwrap_or(quirks.profile);
        quirks.strict_tools = self.strict_tools.unwrap_or(quirks.strict_tools);
        quirks.caches_on_request = self.prompt_caching.unwrap_or(quirks.caches_on_request);
        let origin =
            if is_default_host { provider.prefix.into() } else { format!("{}@{host}", provider.prefix).into() };
        let is_ollama = provider.prefix == "ollama";
        let transport = Transport {
            client: self.make_client(&base, is_loopback)?,
            urls: [false, true].map(|is_streamed| provider.codec.url(base.clone(), model, is_streamed)),
            headers: self.make_headers(provider, key.as_deref())?,
            key,
            silence: self.silence.unwrap_or(if is_loopback || is_ollama { LOCAL_SILENCE } else { HOSTED_SILENCE }),
            retries: self.retries.unwrap_or(NETWORK_RETRIES),
        };
        let identity = format!("{base} {model}");
        let model = HttpModel {
            id: NEXT_ID.fetch_add(1, Relaxed),
            target: Target { provider, model: model.to_owned(), quirks, origin },
            name: self.name,
            transport,
            refuses_forcing: false.into(),
            context_size: is_ollama.then(|| ollama::ContextSize::new(self.context_size)),
        };
        let gets_layer = quirks.gets_grammar_layer && quirks.profile.schema;
        Ok(if gets_layer { Grammar::remembered(model, identity)?.into() } else { model.into() })
    }

    fn provider_and_model(&self) -> Result<(&'static Provider, &str), Error> {
        let (prefix, model) = self.name.trim().split_once(':').unwrap_or_default();
        let provider = PROVIDERS.iter().find(|provider| provider.prefix == prefix);
        provider.zip(Some(model.trim()).filter(|model| !model.is_empty())).ok_or_else(|| {
            let known = prefixes().collect::<Vec<_>>().join(", ");
            Error::config(format!(
                "`{}` is no model; write `provider:name`, where the provider is one of: {known}",
                self.name
            ))
        })
    }

    fn base(&self, provider: &Provider) -> Result<Url, Error> {
        let given = self.base_url.clone().or_else(|| variable(provider.base_url_variable));
        let given = given.as_deref().unwrap_or(provider.base_url).trim();
        let text = if provider.prefix == "ollama" { &ollama::host_url(given) } else { given };
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.ok_or_else(|| {
            Error::config(format!(
                "`{}` needs its server's URL, starting with http:// or https://; set {}",
                self.name, provider.base_url_variable
            ))
        })?;
        if provider.prefix == "azure" && url.path() == "/" {
            url.set_path("openai/v1");
        }
        Ok(url)
    }

    fn make_client(&self, base: &Url, is_loopback: bool) -> Result<Client, Error> {
        if let Some(client) = &self.client {
            return Ok(client.clone());
        }
        // The transport does its own retries, and reqwest would copy every request for its.
        let builder = Client::builder().redirect(redirect::Policy::none()).retry(retry::never());
        let mut builder = builder.connect_timeout(CONNECT_TIMEOUT);
        if is_loopback {
            builder = builder.no_proxy();
        }
        if is_loopback && base.scheme() == "http" {
            // Loading the system's certificates takes milliseconds, and fails where there are none.
            builder = builder.tls_certs_only([]);
        }
        builder
            .build()
            .map_err(|error| Error::config(format!("no HTTP client could be made: {error}")).with_source(error))
    }

    fn make_headers(&self, provider: &Provider, key: Option<&str>) -> Result<HeaderMap, Error> {
        // A redirect to another host loses `authorization`, but keeps other headers. reqwest
        // shows a client's policy only in `Debug`.
        let follows_redirects =
            self.client.as_ref().is_some_and(|client| !format!("{client:?}").contains("Policy(None)"));
        let key = match (key, provider.key_header) {
            (None, _) => None,
            (Some(_), "x-goog-api-key") if follows_redirects => {
                let advice = "build it with `.redirect(reqwest::redirect::Policy::none())`";
                return Err(Error::config(format!(
                    "this client would send the key on to wherever it is redirected; {advice}"
                )));
            }
            (Some(key), header) if header != "authorization" && !follows_redirects => Some((header, key.to_owned())),
            (Some(key), _) => Some(("authorization", format!("Bearer {key}"))),
        };
        let standard =
            [("content-type", "application/json")].into_iter().chain(provider.codec.headers().iter().copied());
        let own = self.headers.iter().map(|(name, value)| (&**name, &**value));
        let mut headers = HeaderMap::new();
        for (name, value) in standard.chain(key.as_ref().map(|(name, value)| (*name, &**value))).chain(own) {
            let (Ok(name), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) else {
                return Err(Error::config(format!("the header `{name}` has a character that headers cannot hold")));
            };
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        Ok(headers)
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

impl std::fmt::Debug for HttpModelBuilder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("HttpModelBuilder").field("name", &self.name).finish_non_exhaustive()
    }
}
