//! Turns a model string, the environment and the user's options into a model.

mod connection;

use std::sync::Arc;
use std::time::Duration;

use reqwest::{Client, ClientBuilder};

use super::cache::RequestStarts;
use super::catalog::{self, Help, Name, Protocol, Provider, Quirks, prefixes};
use super::codec::Target;
use super::embeddings::{self, HttpEmbedder};
use super::place::Place;
#[cfg(feature = "prices")]
use super::prices::PriceList;
use super::sign_in::{Bearer, DynSignIn, IntoToken, SignIn};
use super::wire::{Exchange, Observer};
use super::{HttpModel, ollama};
use crate::embedding::AnyEmbedder;
use crate::model::{Grammar, Profile, TextCalls, TextReasoning};
use crate::{AnyModel, Error};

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

    /// For a model that will be sent nothing, and so needs no real key or region.
    pub(crate) fn with_stand_ins(self) -> Self {
        let lacks_region = self.name.trim().starts_with("bedrock:") && self.place.region.is_none();
        if lacks_region { self.region("us-east-1") } else { self }.api_key("none")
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
}

impl std::fmt::Debug for HttpModelBuilder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("HttpModelBuilder").field("name", &self.name).finish_non_exhaustive()
    }
}
