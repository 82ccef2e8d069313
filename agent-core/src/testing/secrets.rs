//! Keeps keys out of the files that tests commit.

use serde_json::Value;

use crate::model::Settings;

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
