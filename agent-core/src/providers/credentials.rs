//! Finds a provider's credentials where its own tools do, and keeps them from other hosts and from messages.

use reqwest::Url;

use super::catalog::Provider;

/// A shorter value would match ordinary words.
const SHORTEST_SECRET: usize = 6;
const AZURE_DOMAINS: [&str; 4] = [".azure.com", ".azure.us", ".azure.cn", ".microsoft.com"];

pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub(super) struct Key {
    pub value: String,
    /// It goes in `Authorization`, whatever header the provider has for keys.
    pub is_token: bool,
}

/// Whether the environment's credentials are meant for `base`: the provider's own server, or the environment's.
pub(super) fn belong_to(base: &Url, provider: &Provider, servers: [Option<Url>; 2]) -> bool {
    let is_in_azure = || AZURE_DOMAINS.iter().any(|domain| base.host_str().is_some_and(|host| host.ends_with(domain)));
    let is_vendors = match provider.prefix {
        "azure" | "azure-chat" => is_in_azure(),
        "ollama" => base.host_str() == Some("ollama.com"),
        _ => false,
    };
    (is_vendors && base.scheme() == "https") || servers.iter().flatten().any(|server| server.origin() == base.origin())
}

pub(super) fn key_from_environment(provider: &Provider) -> Option<Key> {
    let key = |name| variable(name).map(|value| Key { value, is_token: false });
    match provider.prefix {
        // Google's SDK prefers this name.
        "google" => key("GOOGLE_API_KEY").or_else(|| key(provider.key_variable)),
        "anthropic" => {
            key(provider.key_variable).or_else(|| Some(Key { is_token: true, ..key("ANTHROPIC_AUTH_TOKEN")? }))
        }
        _ => key(provider.key_variable),
    }
}

pub(super) fn headers_from_environment(provider: &Provider) -> Vec<(String, String)> {
    let headers = [("openai-organization", "OPENAI_ORG_ID"), ("openai-project", "OPENAI_PROJECT_ID")];
    let headers = headers.into_iter().filter(|_| provider.key_variable == "OPENAI_API_KEY");
    headers.filter_map(|(header, name)| Some((header.to_owned(), variable(name)?))).collect()
}

/// What must not appear in a message, though a server may echo it.
pub(super) struct Secrets(Vec<String>);

impl Secrets {
    pub const HIDDEN: &str = "[key]";

    /// Any header of the user's may hold a key, and so may a URL.
    pub fn new<'a>(values: impl Iterator<Item = &'a str>, url: &Url) -> Self {
        // The token in `Bearer token` is echoed alone too.
        let values = values.flat_map(|value| [value, value.rsplit(' ').next().unwrap_or_default()]).map(str::to_owned);
        let in_query = url.query_pairs().filter(|(name, _)| name != "api-version").map(|(_, value)| value.into_owned());
        let mut secrets: Vec<_> = values.chain(in_query).chain(url.password().map(str::to_owned)).collect();
        secrets.retain(|secret| secret.len() >= SHORTEST_SECRET);
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Self(secrets)
    }

    pub fn hide(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for secret in &self.0 {
            text = text.replace(secret, Self::HIDDEN);
            // An excerpt may have cut it short.
            let starts = (SHORTEST_SECRET..secret.len()).rev().filter_map(|length| secret.get(..length));
            if text.contains('…') {
                text = starts.fold(text, |text, start| text.replace(&format!("{start}…"), Self::HIDDEN));
            }
        }
        text
    }
}
