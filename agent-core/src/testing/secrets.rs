//! Keeps keys out of the files that tests commit.

use reqwest::Url;
use serde_json::Value;

use crate::model::Settings;
use crate::{Content, Message};

const SECRET_WORDS: [&str; 7] =
    ["key", "token", "secret", "password", "auth", "credential", "connection"];

/// A model's own key is no part of a request. But `extra_body` is free-form, and some servers take
/// credentials there.
pub(super) fn without_secrets(settings: &Settings) -> Settings {
    let mut settings = settings.clone();
    for (field, value) in &mut settings.extra_body {
        hide(value, sounds_secret(field));
    }
    settings
}

/// The URL of a prompt's file may be signed, and then lets its reader fetch the file.
pub(super) fn without_signatures(messages: &[Message]) -> Vec<Message> {
    let mut messages = messages.to_vec();
    for message in &mut messages {
        let Message::User { content } = message else { continue };
        for piece in content {
            if let Content::Link(link) = piece
                && let Some(url) = unsigned(&link.url)
            {
                link.url = url;
            }
        }
    }
    messages
}

/// The whole query goes, since a signature comes with dates that differ from run to run.
fn unsigned(url: &str) -> Option<String> {
    let mut url = Url::parse(url).ok()?;
    let is_signature = |name: &str| sounds_secret(name) || name.to_lowercase().contains("sig");
    let is_signed = url.query_pairs().any(|(name, _)| is_signature(&name));
    if !is_signed && url.password().is_none() {
        return None;
    }
    if is_signed {
        url.set_query(Some("[key]"));
    }
    url.set_password(None).ok()?;
    Some(url.into())
}

fn hide(value: &mut Value, is_secret: bool) {
    match value {
        Value::String(text) if is_secret => *text = "[key]".into(),
        Value::Array(items) => items.iter_mut().for_each(|item| hide(item, is_secret)),
        Value::Object(fields) => {
            fields
                .iter_mut()
                .for_each(|(field, inner)| hide(inner, is_secret || sounds_secret(field)));
        }
        _ => {}
    }
}

fn sounds_secret(field: &str) -> bool {
    let field = field.to_lowercase();
    SECRET_WORDS.iter().any(|word| field.contains(word))
}
