//! Turns a model string, the environment and the user's options into a model.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, ClientBuilder, Url, redirect, retry};

use super::cache::RequestStarts;
use super::catalog::{Help, Name, PROVIDERS, Provider, Quirks, prefixes};
use super::codec::Target;
use super::credentials::{self, Key, Secrets, variable};
use super::embeddings::{HttpEmbedder, Protocol};
use super::transport::Transport;
use super::wire::{Exchange, Observer};
use super::{HttpModel, ollama};
use crate::embedding::AnyEmbedder;
use crate::layers::retry::DEFAULT_RETRIES;
use crate::model::{Grammar, Profile, TextCalls, TextReasoning};
use crate::{AnyModel, Error};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const HOSTED_SILENCE: Duration = Duration::from_secs(10 * 60);
/// A local model may have to be loaded, and then write its whole reply on a CPU.
const LOCAL_SILENCE: Duration = Duration::from_secs(30 * 60);

/// The options of an [`HttpModel`].
#[derive(Default)]
#[must_use]
pub struct HttpModelBuilder {
    name: String,
    base_url: Option<String>,
    api_key: Option<String>,
    headers: Vec<(String, String)>,
    client: Option<Client>,
    change_client: Option<Box<dyn FnOnce(ClientBuilder) -> ClientBuilder + Send + Sync>>,
    silence: Option<Duration>,
    retries: Option<u32>,
    profile: Option<Profile>,
    strict_tools: Option<bool>,
    prompt_caching: Option<bool>,
    context_size: Option<u32>,
    grammar: Option<bool>,
    text_calls: Option<bool>,
    observer: Option<Observer>,
}

impl HttpModelBuilder {
    pub(super) fn new(name: String) -> Self {
        Self { name, ..Self::default() }
    }

    /// The server, in place of the provider's variable or default.
    ///
    /// A key from the environment goes only to the provider's own server or the environment's. Give
    /// any other its [`api_key`](Self::api_key).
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
    /// It may follow redirects. So except at the provider's own server, the key then travels in
    /// `Authorization`, which is the only header that reqwest drops between hosts.
    /// [`configure_client`](Self::configure_client) has no such catch.
    pub fn client(self, client: Client) -> Self {
        Self { client: Some(client), ..self }
    }

    /// Changes the client that is made by default. Redirects stay off.
    pub fn configure_client(
        self,
        change: impl FnOnce(ClientBuilder) -> ClientBuilder + Send + Sync + 'static,
    ) -> Self {
        Self { change_client: Some(Box::new(change)), ..self }
    }

    /// How long the server may send nothing: 10 minutes by default, and 30 for a local server.
    pub fn silence_timeout(self, timeout: Duration) -> Self {
        Self { silence: Some(timeout), ..self }
    }

    /// How often a request is sent again after a rate limit, an overload or a broken connection; 8
    /// by default.
    pub fn network_retries(self, retries: u32) -> Self {
        Self { retries: Some(retries), ..self }
    }

    /// What the model can do, where you know better than the built-in table.
    pub fn profile(self, profile: Profile) -> Self {
        Self { profile: Some(profile), ..self }
    }

    /// Whether the provider enforces tool schemas that it can express. On by default for OpenAI's
    /// models only.
    pub fn strict_tools(self, strict: bool) -> Self {
        Self { strict_tools: Some(strict), ..self }
    }

    /// Whether to ask for prompt caching where it must be asked for. On by default for Claude.
    pub fn prompt_caching(self, caching: bool) -> Self {
        Self { prompt_caching: Some(caching), ..self }
    }

    /// For Ollama: a fixed context, in tokens. By default it starts as the server's, and grows when
    /// a prompt needs it.
    pub fn context_size(self, tokens: u32) -> Self {
        Self { context_size: Some(tokens), ..self }
    }

    /// Whether the model gets the [`Grammar`] layer. On by default for `ollama:` and `llamacpp:`.
    pub fn grammar(self, is_on: bool) -> Self {
        Self { grammar: Some(is_on), ..self }
    }

    /// Whether calls that the server left in the text are run: see [`TextCalls`]. On by default for
    /// open models.
    pub fn text_calls(self, is_on: bool) -> Self {
        Self { text_calls: Some(is_on), ..self }
    }

    /// Calls `observer` with each attempt once it has ended: what was sent and what came back, with
    /// keys hidden.
    pub fn on_exchange(self, observer: impl Fn(&Exchange) + Send + Sync + 'static) -> Self {
        Self { observer: Some(Arc::new(observer)), ..self }
    }

    /// Checks the configuration. Nothing is sent.
    pub fn build(self) -> Result<AnyModel, Error> {
        self.build_around(AnyModel::from)
    }

    /// Makes an embedder instead, for a name such as `openai:text-embedding-3-small`. Nothing is
    /// sent.
    ///
    /// The options for the server, keys, timeouts and retries apply to it.
    pub fn build_embedder(mut self) -> Result<AnyEmbedder, Error> {
        let (provider, _) = self.provider_and_model()?;
        let protocol = Protocol::of(provider)?;
        let HttpModel { name, target, mut transport, .. } = self.bare_model()?;
        transport.urls.fill(protocol.url(self.base(provider)?, &target.model));
        Ok(HttpEmbedder { name, protocol, target, transport }.into())
    }

    /// `wrap` comes between the model and its layers.
    pub(crate) fn build_around(
        mut self,
        wrap: impl FnOnce(HttpModel) -> AnyModel,
    ) -> Result<AnyModel, Error> {
        let bare = self.bare_model()?;
        let quirks = bare.target.quirks;
        self.with_layers(wrap(bare), &quirks)
    }

    fn bare_model(&mut self) -> Result<HttpModel, Error> {
        let (provider, model) = self.provider_and_model()?;
        let model = model.to_owned();
        let base = self.base(provider)?;
        let is_at_home =
            server_url(provider, provider.base_url).is_some_and(|home| home.host() == base.host());
        let host = base.host_str().unwrap_or_default();
        let mut quirks = (provider.quirks)(Name { model: &model, is_at_home });
        // Ollama's cloud enforces no schema, also through a local server.
        let is_ollama = provider.prefix == "ollama";
        quirks.profile.schema &= !(is_ollama && (host == "ollama.com" || model.ends_with("cloud")));
        quirks.profile = self.profile.unwrap_or(quirks.profile);
        quirks.strict_tools = self.strict_tools.unwrap_or(quirks.strict_tools);
        quirks.caches_on_request = self.prompt_caching.unwrap_or(quirks.caches_on_request);
        let origin = if is_at_home {
            provider.prefix.into()
        } else {
            format!("{}@{host}", provider.prefix).into()
        };
        Ok(HttpModel {
            name: self.name.trim().into(),
            transport: self.transport(provider, &base, &model, is_at_home)?,
            target: Target {
                #[cfg(feature = "prices")]
                prices: super::prices::PriceList::of(provider, &base, &quirks, is_at_home),
                provider,
                model,
                quirks,
                origin,
            },
            starts: RequestStarts::new(),
            learned: Default::default(),
            context_size: is_ollama.then(|| ollama::ContextSize::new(self.context_size)),
        })
    }

    fn with_layers(&self, mut model: AnyModel, quirks: &Quirks) -> Result<AnyModel, Error> {
        if quirks.is_open {
            model = TextReasoning::new(model)?.into();
        }
        if self.text_calls.unwrap_or(quirks.is_open) {
            model = TextCalls::new(model)?.into();
        }
        if !self.grammar.unwrap_or(quirks.help != Help::None && quirks.profile.schema) {
            return Ok(model);
        }
        let grammar = match quirks.help {
            Help::None | Help::Output => Grammar::new(model),
            Help::Small => Grammar::small(model),
            Help::Listed => Grammar::always(model),
        };
        Ok(grammar?.into())
    }

    fn transport(
        &mut self,
        provider: &Provider,
        base: &Url,
        model: &str,
        is_at_home: bool,
    ) -> Result<Transport, Error> {
        let host = base.host_str().unwrap_or_default();
        let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
        let is_loopback = host == "localhost" || address.is_ok_and(|address| address.is_loopback());
        let is_local = is_loopback || provider.prefix == "ollama";

        let from_environment =
            variable(provider.base_url_variable).and_then(|given| server_url(provider, &given));
        let uses_environment = credentials::belong_to(
            base,
            provider,
            [server_url(provider, provider.base_url), from_environment],
        );
        let key = match &self.api_key {
            Some(key) => Some(Key { value: key.trim().to_owned(), is_token: false })
                .filter(|key| !key.value.is_empty()),
            None => credentials::key_from_environment(provider).filter(|_| uses_environment),
        };
        let key_advice = match uses_environment {
            _ if key.is_some() && self.api_key.is_some() => {
                "check the key that `api_key` is given".to_owned()
            }
            true => format!("set {}, or call `api_key`", provider.key_variable),
            false => {
                format!(
                    "call `api_key`: {} is not sent to a `base_url` that is set in code",
                    provider.key_variable
                )
            }
        };
        if key.is_none()
            && self.headers.is_empty()
            && !is_loopback
            && (is_at_home || provider.base_url.is_empty())
        {
            return Err(Error::config(format!("`{}` needs a key; {key_advice}", self.name)));
        }
        if uses_environment {
            self.headers.splice(..0, credentials::headers_from_environment(provider));
        }
        let private = self.headers.iter().filter(|(name, _)| credentials::may_hold_key(name));
        let values = private.map(|(_, value)| value).chain(key.as_ref().map(|key| &key.value));
        Ok(Transport {
            urls: [false, true]
                .map(|is_streamed| provider.codec.url(base.clone(), model, is_streamed)),
            secrets: Secrets::new(values.map(String::as_str), base),
            headers: self.make_headers(provider, key, is_at_home)?,
            client: self.make_client(base, is_loopback)?,
            key_advice,
            silence: self.silence.unwrap_or(if is_local { LOCAL_SILENCE } else { HOSTED_SILENCE }),
            retries: self.retries.unwrap_or(DEFAULT_RETRIES),
            observer: self.observer.take(),
        })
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
        server_url(provider, given.as_deref().unwrap_or(provider.base_url)).ok_or_else(|| {
            Error::config(format!(
                "`{}` needs its server's URL, starting with http:// or https://; set {}",
                self.name, provider.base_url_variable
            ))
        })
    }

    fn make_client(&mut self, base: &Url, is_loopback: bool) -> Result<Client, Error> {
        if let Some(client) = &self.client {
            return Ok(client.clone());
        }
        let mut builder = Client::builder().connect_timeout(CONNECT_TIMEOUT);
        if is_loopback {
            builder = builder.no_proxy();
        }
        if is_loopback && base.scheme() == "http" {
            // Loading the system's certificates takes milliseconds, and fails where there are none.
            builder = builder.tls_certs_only([]);
        }
        if let Some(change) = self.change_client.take() {
            builder = change(builder);
        }
        // The transport does its own retries, and reqwest would copy every request for its.
        builder.redirect(redirect::Policy::none()).retry(retry::never()).build().map_err(|error| {
            Error::config(format!("no HTTP client could be made: {error}")).with_source(error)
        })
    }

    fn make_headers(
        &self,
        provider: &Provider,
        key: Option<Key>,
        is_at_home: bool,
    ) -> Result<HeaderMap, Error> {
        let may_be_redirected = self.client.is_some() && !is_at_home;
        let key = key.map(|Key { value, is_token }| match provider.key_header {
            header if header != "authorization" && !is_token && !may_be_redirected => {
                (header.to_owned(), value)
            }
            _ => ("authorization".to_owned(), format!("Bearer {value}")),
        });
        let standard =
            [("content-type", "application/json")].iter().chain(provider.codec.headers());
        let mut headers: HeaderMap = standard
            .map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value)))
            .collect();
        for (name, value) in key.iter().chain(&self.headers) {
            let (Ok(name), Ok(mut value)) =
                (HeaderName::try_from(name), HeaderValue::try_from(value))
            else {
                return Err(Error::config(format!(
                    "the header `{name}` has a character that headers cannot hold"
                )));
            };
            value.set_sensitive(credentials::may_hold_key(name.as_str()));
            headers.insert(name, value);
        }
        Ok(headers)
    }
}

/// A server's address, read as the provider's own tools read it.
fn server_url(provider: &Provider, given: &str) -> Option<Url> {
    let text = if provider.prefix == "ollama" { &ollama::host_url(given) } else { given.trim() };
    let mut url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    if provider.prefix.starts_with("azure") && url.path() == "/" {
        url.set_path("openai/v1");
    }
    Some(url)
}

impl std::fmt::Debug for HttpModelBuilder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("HttpModelBuilder").field("name", &self.name).finish_non_exhaustive()
    }
}
