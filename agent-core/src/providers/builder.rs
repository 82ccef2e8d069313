//! Turns a model string, the environment and the user's options into a model.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, ClientBuilder, Url, redirect, retry};

use super::cache::RequestStarts;
use super::catalog::{self, Help, Name, Protocol, Provider, Quirks, prefixes};
use super::codec::Target;
use super::credentials::{self, Key, Secrets, variable};
use super::embeddings::{self, HttpEmbedder};
use super::place::Place;
#[cfg(feature = "prices")]
use super::prices::PriceList;
use super::sign_in::{Bearer, Credentials, DynSignIn, IntoToken, SignIn, insert_header};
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
    sign_in: Option<Box<dyn DynSignIn>>,
    protocol: Option<Protocol>,
    place: Place,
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

    /// Asks `token` for a bearer token before each attempt, in place of the environment's key. If
    /// the server refuses one, it is asked once more.
    ///
    /// ```
    /// let model = typed_agent::providers::HttpModel::builder("vertex:gemini-2.5-pro")
    ///     .project("shop")
    ///     .bearer_with(|| async { std::fs::read_to_string("/var/run/secrets/token") })
    ///     .build()?;
    /// # Ok::<(), typed_agent::Error>(())
    /// ```
    pub fn bearer_with<F>(self, token: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output: IntoToken> + Send,
    {
        self.sign_in(Bearer(token))
    }

    /// Has `sign_in` give each attempt its credentials, in place of the environment's key. It has a
    /// minute to do so.
    pub fn sign_in(self, sign_in: impl SignIn) -> Self {
        Self { sign_in: Some(Box::new(sign_in)), ..self }
    }

    /// Bedrock's region or Vertex's location, in place of the cloud's variable.
    pub fn region(mut self, region: impl Into<String>) -> Self {
        self.place.region = Some(region.into());
        self
    }

    /// Vertex's project, in place of `GOOGLE_CLOUD_PROJECT`.
    pub fn project(mut self, project: impl Into<String>) -> Self {
        self.place.project = Some(project.into());
        self
    }

    /// Makes the name's prefix a provider of your own, which speaks this protocol at its
    /// [`base_url`](Self::base_url). It gets nothing from the environment.
    ///
    /// ```
    /// use typed_agent::providers::{HttpModel, Protocol};
    ///
    /// let model = HttpModel::builder("acme:large")
    ///     .protocol(Protocol::ChatCompletions)
    ///     .base_url("https://models.example.com/v1")
    ///     .api_key("key")
    ///     .build()?;
    /// # Ok::<(), typed_agent::Error>(())
    /// ```
    pub fn protocol(self, protocol: Protocol) -> Self {
        Self { protocol: Some(protocol), ..self }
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

    /// Whether to ask for prompt caching where it must be asked for. On by default for Claude, and
    /// for Nova.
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
        let (provider, prefix, _) = self.parts_of_name()?;
        let protocol = match self.protocol {
            Some(Protocol::ChatCompletions | Protocol::Responses) => embeddings::Protocol::OpenAi,
            _ => embeddings::Protocol::of(prefix)?,
        };
        let HttpModel { name, target, mut transport, .. } = self.bare_model()?;
        transport.urls.fill(protocol.url(self.server(provider)?.base, &target.model));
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
        let (provider, prefix, model) = self.parts_of_name()?;
        let (prefix, model) = (prefix.to_owned(), model.to_owned());
        let server = self.server(provider)?;
        let is_at_home = server.is_at_home();
        let host = server.base.host_str().unwrap_or_default();
        let mut quirks = (provider.quirks)(Name { model: &model, is_at_home });
        // Ollama's cloud enforces no schema, also through a local server.
        let is_ollama = provider.prefix == "ollama";
        quirks.profile.schema &= !(is_ollama && (host == "ollama.com" || model.ends_with("cloud")));
        quirks.profile = self.profile.unwrap_or(quirks.profile);
        quirks.strict_tools = self.strict_tools.unwrap_or(quirks.strict_tools);
        quirks.caches_on_request = self.prompt_caching.unwrap_or(quirks.caches_on_request);
        let family = catalog::family_mark(provider, &model);
        let origin = if is_at_home {
            format!("{prefix}{family}").into()
        } else {
            format!("{prefix}{family}@{host}").into()
        };
        Ok(HttpModel {
            name: self.name.trim().into(),
            transport: self.transport(provider, &server, &model)?,
            target: Target {
                #[cfg(feature = "prices")]
                prices: PriceList::of(provider, &prefix, &server.base, &quirks, is_at_home),
                provider,
                prefix,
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
        server: &Server,
        model: &str,
    ) -> Result<Transport, Error> {
        let base = &server.base;
        let is_local = server.is_loopback() || provider.prefix == "ollama";
        let from_environment =
            variable(provider.base_url_variable).and_then(|given| server_url(provider, &given));
        let uses_environment =
            credentials::belong_to(base, provider, [server.home.clone(), from_environment]);
        let key = match &self.api_key {
            Some(key) => Some(Key { value: key.trim().to_owned(), is_token: false })
                .filter(|key| !key.value.is_empty()),
            None if self.sign_in.is_some() => None,
            None => credentials::key_from_environment(provider).filter(|_| uses_environment),
        };
        let key_advice = self.key_advice(provider, key.is_some(), uses_environment);
        let has_credentials = key.is_some() || self.sign_in.is_some() || !self.headers.is_empty();
        let is_hosted = server.is_at_home() || provider.prefix.starts_with("azure");
        if !has_credentials && is_hosted && !server.is_loopback() {
            return Err(Error::config(format!("`{}` needs a key; {key_advice}", self.name)));
        }
        if uses_environment {
            self.headers.splice(..0, credentials::headers_from_environment(provider));
        }
        let private = self.headers.iter().filter(|(name, _)| credentials::may_hold_key(name));
        let values = private.map(|(_, value)| value).chain(key.as_ref().map(|key| &key.value));
        let root = match provider.prefix {
            "vertex" => self.place.in_project(base.clone(), is_hosted && key.is_none())?,
            _ => base.clone(),
        };
        Ok(Transport {
            urls: [false, true]
                .map(|is_streamed| provider.codec.url(root.clone(), model, is_streamed)),
            credentials: Credentials {
                secrets: Secrets::new(values.map(String::as_str), base),
                headers: self.make_headers(provider, key, server.is_at_home())?,
            },
            sign_in: self.sign_in.take(),
            client: self.make_client(base, server.is_loopback())?,
            key_advice,
            silence: self.silence.unwrap_or(if is_local { LOCAL_SILENCE } else { HOSTED_SILENCE }),
            retries: self.retries.unwrap_or(DEFAULT_RETRIES),
            observer: self.observer.take(),
        })
    }

    /// What to tell a user whose credentials are missing or refused.
    fn key_advice(&self, provider: &Provider, has_key: bool, uses_environment: bool) -> String {
        let variable = provider.key_variable;
        let is_cloud = matches!(provider.prefix, "bedrock" | "vertex" | "azure" | "azure-chat");
        match uses_environment {
            _ if self.sign_in.is_some() => "check the credentials that it signs in with".to_owned(),
            _ if has_key && self.api_key.is_some() => {
                "check the key that `api_key` is given".to_owned()
            }
            _ if variable.is_empty() => "call `api_key`".to_owned(),
            true if is_cloud => format!(
                "set {variable}, or call `api_key` or `bearer_with`, or use the typed-agent-cloud crate"
            ),
            true => format!("set {variable}, or call `api_key`"),
            false => {
                format!(
                    "call `api_key`: {variable} is not sent to a `base_url` that is set in code"
                )
            }
        }
    }

    /// The provider, its prefix and the model.
    fn parts_of_name(&self) -> Result<(&'static Provider, &str, &str), Error> {
        let (prefix, model) = self.name.trim().split_once(':').unwrap_or_default();
        let model = model.trim();
        let provider = match (catalog::find(prefix, model), self.protocol) {
            (Some(_), Some(_)) => {
                return Err(Error::config(format!(
                    "`{prefix}:` has its protocol already; give your own provider another prefix"
                )));
            }
            (listed, protocol) => listed.or(protocol.map(Protocol::provider)),
        };
        let provider = provider.filter(|_| !prefix.is_empty() && !model.is_empty());
        provider.map(|provider| (provider, prefix, model)).ok_or_else(|| {
            let known = prefixes().collect::<Vec<_>>().join(", ");
            Error::config(format!(
                "`{}` is no model; write `provider:name`, where the provider is one of: {known}",
                self.name
            ))
        })
    }

    fn server(&self, provider: &Provider) -> Result<Server, Error> {
        let home = self.place.home(provider)?;
        let given = self.base_url.clone().or_else(|| variable(provider.base_url_variable));
        let base = server_url(provider, given.as_deref().unwrap_or(&home)).ok_or_else(|| {
            Error::config(match (provider.prefix, &given) {
                ("bedrock", None) => {
                    format!("`{}` needs a region; set AWS_REGION, or call `region`", self.name)
                }
                _ => format!(
                    "`{}` needs its server's URL, starting with http:// or https://; set {}",
                    self.name,
                    provider.server_setting()
                ),
            })
        })?;
        Ok(Server { base, home: server_url(provider, &home) })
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
            insert_header(&mut headers, name, value)?;
        }
        Ok(headers)
    }
}

struct Server {
    base: Url,
    /// The provider's own.
    home: Option<Url>,
}

impl Server {
    fn is_at_home(&self) -> bool {
        self.home.as_ref().is_some_and(|home| home.host() == self.base.host())
    }

    fn is_loopback(&self) -> bool {
        let host = self.base.host_str().unwrap_or_default();
        let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
        host == "localhost" || address.is_ok_and(|address| address.is_loopback())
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
