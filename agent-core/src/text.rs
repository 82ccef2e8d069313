//! Small helpers for text that comes from models and servers.

use std::borrow::Cow;

/// Replaces control characters other than newline and tab, and those that reorder text, so that a
/// terminal shows text as text.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_control = |c: char| {
        (c.is_control() && !matches!(c, '\n' | '\t'))
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if text.contains(is_control) {
        text.replace('\r', "").replace(is_control, "\u{fffd}").into()
    } else {
        text.into()
    }
}

/// At most `limit` bytes of `text`, with an ellipsis where it was cut.
pub(crate) fn excerpt(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        text.into()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(limit)]).into()
    }
}

/// `text` as a JSON string.
pub(crate) fn quote(text: &str) -> String {
    serde_json::to_string(text).expect("a string serialises")
}

/// `TechSupport` becomes `tech_support`.
pub(crate) fn snake_case(text: &str) -> String {
    let mut snake = String::new();
    for (before, letter) in " ".chars().chain(text.chars()).zip(text.chars()) {
        snake.extend((before.is_lowercase() && letter.is_uppercase()).then_some('_'));
        snake.extend(letter.to_lowercase());
    }
    snake
}
