//! Finds a provider's credentials where its own tools do, and keeps them from other hosts and from
//! messages.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;
use reqwest::Url;

use super::catalog::Provider;
use crate::{Content, Error, Message};

/// A shorter value would match ordinary words.
const SHORTEST_SECRET: usize = 6;
/// A piece of a header's value that is this long may be a key by itself.
const SHORTEST_PIECE: usize = 12;
/// Azure's model services. The rest of its domain is anybody's machines.
const AZURE_DOMAINS: [&str; 6] = [
    ".openai.azure.com",
    ".openai.azure.us",
    ".openai.azure.cn",
    ".cognitiveservices.azure.com",
    ".services.ai.azure.com",
    ".api.cognitive.microsoft.com",
];
/// Headers that hold no key, and whose values errors and prompts may well repeat.
const PLAIN_HEADERS: [&str; 9] = [
    "accept",
    "anthropic-beta",
    "anthropic-version",
    "content-type",
    "http-referer",
    "openai-beta",
    "user-agent",
    "x-amz-date",
    "x-title",
];

pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub(super) struct Key {
    pub value: String,
    /// It goes in `Authorization`, whatever header the provider has for keys.
    pub is_token: bool,
}

/// Whether the environment's credentials are meant for `base`: the provider's own server, or the
/// environment's.
pub(super) fn belong_to(base: &Url, provider: &Provider, servers: [Option<Url>; 2]) -> bool {
    let is_in_azure = || {
        AZURE_DOMAINS
            .iter()
            .any(|domain| base.host_str().is_some_and(|host| host.ends_with(domain)))
    };
    let is_vendors = match provider.prefix {
        "azure" | "azure-chat" => is_in_azure(),
        "ollama" => base.host_str() == Some("ollama.com"),
        _ => false,
    };
    (is_vendors && base.scheme() == "https")
        || servers.iter().flatten().any(|server| server.origin() == base.origin())
}

pub(super) fn key_from_environment(provider: &Provider) -> Option<Key> {
    let key = |name| variable(name).map(|value| Key { value, is_token: false });
    match provider.prefix {
        // Google's SDK prefers this name.
        "google" => key("GOOGLE_API_KEY").or_else(|| key(provider.key_variable)),
        "anthropic" => key(provider.key_variable)
            .or_else(|| Some(Key { is_token: true, ..key("ANTHROPIC_AUTH_TOKEN")? })),
        _ => key(provider.key_variable),
    }
}

pub(super) fn headers_from_environment(provider: &Provider) -> Vec<(String, String)> {
    let headers =
        [("openai-organization", "OPENAI_ORG_ID"), ("openai-project", "OPENAI_PROJECT_ID")];
    let headers = headers.into_iter().filter(|_| provider.key_variable == "OPENAI_API_KEY");
    headers.filter_map(|(header, name)| Some((header.to_owned(), variable(name)?))).collect()
}

pub(super) fn may_hold_key(header: &str) -> bool {
    !PLAIN_HEADERS.iter().any(|plain| plain.eq_ignore_ascii_case(header))
}

/// What must not appear in a message, though a server may echo it.
pub(super) struct Secrets(Vec<String>);

impl Secrets {
    pub const HIDDEN: &str = "[key]";

    /// Any header of the user's may hold a key, and so may a URL.
    pub fn new<'a>(values: impl Iterator<Item = &'a str>, url: &Url) -> Self {
        // The token in `Bearer token` or in `session=token; a=b` is echoed alone too.
        let values = values.flat_map(|value| {
            let pieces = value
                .split([' ', ';', ',', '='])
                .filter(|piece| piece.len() >= SHORTEST_PIECE && may_hold_key(piece));
            pieces.chain([value, value.rsplit(' ').next().unwrap_or_default()])
        });
        let pairs =
            url.query().unwrap_or_default().split('&').filter_map(|pair| pair.split_once('='));
        let in_url = pairs
            .filter(|(name, _)| *name != "api-version")
            .map(|(_, value)| value)
            .chain(url.password());
        Self::longest_first(values.chain(in_url).flat_map(spellings).collect())
    }

    pub fn and(mut self, more: &Self) -> Self {
        self.0.extend_from_slice(&more.0);
        Self::longest_first(self.0)
    }

    fn longest_first(mut secrets: Vec<String>) -> Self {
        secrets.retain(|secret| secret.len() >= SHORTEST_SECRET);
        secrets.sort_by(|one, other| (other.len(), other).cmp(&(one.len(), one)));
        secrets.dedup();
        Self(secrets)
    }

    pub fn hide(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for secret in &self.0 {
            text = text.replace(secret, Self::HIDDEN);
            if text.contains('…') {
                text = text.split_inclusive('…').map(|piece| hide_start(piece, secret)).collect();
            }
        }
        text
    }
}

/// Hides the start of a secret that an excerpt has cut short, at the end of `piece`.
fn hide_start<'a>(piece: &'a str, secret: &str) -> Cow<'a, str> {
    let Some(before) = piece.strip_suffix('…') else { return piece.into() };
    let mut lengths = (SHORTEST_SECRET..=secret.len().min(before.len())).rev();
    match lengths.find_map(|length| before.strip_suffix(secret.get(..length)?)) {
        Some(rest) => [rest, Secrets::HIDDEN].concat().into(),
        None => piece.into(),
    }
}

/// A server that cannot fetch a file repeats its URL, with any password or signature in it.
pub(super) fn hide_links(error: Error, messages: &[Message]) -> Error {
    let urls = messages.iter().flat_map(Message::content).filter_map(|piece| match piece {
        Content::Link(link) => Url::parse(&link.url).ok(),
        _ => None,
    });
    urls.fold(error, |error, url| {
        let message = Secrets::new(std::iter::empty(), &url).hide(&error.to_string());
        error.with_message(message)
    })
}

/// A secret as it may stand in a URL or in JSON.
fn spellings(secret: &str) -> [String; 5] {
    let decoded = percent_decode_str(secret).decode_utf8_lossy().into_owned();
    let in_url = decoded.replace('+', "%2B").replace('/', "%2F").replace('=', "%3D");
    let quoted = crate::text::quote(&decoded);
    let in_json = quoted[1..quoted.len() - 1].to_owned();
    [secret.to_owned(), in_url, in_json.replace('/', "\\/"), in_json, decoded]
}
