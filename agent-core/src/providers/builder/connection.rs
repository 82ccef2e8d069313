//! Finds a model's server, and makes the transport with the credentials that belong there.

use std::net::IpAddr;
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Url, redirect, retry};

use super::HttpModelBuilder;
use crate::Error;
use crate::layers::retry::DEFAULT_RETRIES;
use crate::providers::catalog::Provider;
use crate::providers::credentials::{self, Key, Secrets, variable};
use crate::providers::ollama;
use crate::providers::sign_in::{Credentials, insert_header};
use crate::providers::transport::Transport;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const HOSTED_SILENCE: Duration = Duration::from_secs(10 * 60);
/// A local model may have to be loaded, and then write its whole reply on a CPU.
const LOCAL_SILENCE: Duration = Duration::from_secs(30 * 60);

impl HttpModelBuilder {
    pub(super) fn transport(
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

    pub(super) fn server(&self, provider: &Provider) -> Result<Server, Error> {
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
        // Each request's copy would grow for the `accept` and `host` that the client adds.
        headers.reserve(2);
        Ok(headers)
    }
}

pub(super) struct Server {
    pub base: Url,
    /// The provider's own.
    home: Option<Url>,
}

impl Server {
    pub fn is_at_home(&self) -> bool {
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
