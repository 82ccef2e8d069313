//! Arguments that are not written as JSON, turned into it. A repeated key stays, for the decoder to
//! judge.

use std::sync::Arc;

use super::json_at;
use super::syntax::name_at;
use crate::decode::{Json, parse_whole};
use crate::model::ToolSpec;
use crate::schema::admits;
use crate::text::quote;

/// The tags around each key and its value.
pub(super) struct Tags<'a> {
    pub before_key: &'a str,
    pub after_key: &'a str,
    pub before_value: &'a str,
    pub after_value: &'a str,
}

impl Tags<'_> {
    /// Values have no quotes, so the tool's schema says whether `7` is a number or a string.
    pub fn read<'a>(
        &self,
        mut text: &'a str,
        tool: &str,
        tools: &[Arc<ToolSpec>],
    ) -> Option<(String, &'a str)> {
        let spec = tools.iter().find(|spec| spec.name() == tool);
        let mut entries = Vec::new();
        while let Some(rest) = text.trim_start().strip_prefix(self.before_key) {
            let (key, rest) = rest.split_once(self.after_key)?;
            // Attributes may follow a key that is in quotes.
            let key = key.split('"').next()?.trim();
            let rest = if self.before_value.is_empty() {
                rest
            } else {
                rest.trim_start().strip_prefix(self.before_value)?
            };
            // Where a closing tag was left out, the value would swallow the next argument.
            let (value, rest) = rest
                .split_once(self.after_value)
                .filter(|(value, _)| !value.contains(self.before_key))?;
            // One line break at each end belongs to the tags.
            let value = value.strip_prefix('\n').unwrap_or(value);
            let value = value.strip_suffix('\n').unwrap_or(value);
            let admits =
                |kind| spec.is_some_and(|spec| admits(&spec.schema()["properties"][key], kind));
            let json = parse_whole(value.trim())
                .filter(|json| !admits("string") || (*json == Json::Null && admits("null")));
            entries.push((key.into(), json.unwrap_or(Json::String(value.into()))));
            text = rest;
        }
        Some((Json::Object(entries).to_string(), text))
    }
}

/// Python's `lake="Orta", deep=True)`
pub(super) fn keywords(mut text: &str) -> Option<(String, &str)> {
    let mut entries = Vec::new();
    loop {
        text = text.trim_start();
        if let Some(rest) = text.strip_prefix(')') {
            return Some((Json::Object(entries).to_string(), rest));
        }
        let (key, rest) = name_at(text)?;
        let (value, rest) = json_at(rest.trim_start().strip_prefix('=')?)?;
        entries.push((key.into(), value));
        text = rest.strip_prefix(',').or(rest.starts_with(')').then_some(rest))?;
    }
}

/// An object with bare keys, whose strings stand between two tokens and have no escapes.
pub(super) fn with_quote_tokens(text: &str) -> Option<(String, &str)> {
    let end = ["<tool_call|>", "<end_function_call>"]
        .iter()
        .find_map(|end| text.find(end))
        .unwrap_or(text.len());
    let (object, rest) = text.split_at(end);
    let token = if object.contains("<escape>") { "<escape>" } else { "<|\"|>" };
    let pieces = object.split(token).enumerate();
    let json: String = pieces
        .map(|(index, piece)| if index % 2 == 1 { quote(piece) } else { piece.into() })
        .collect();
    let value = parse_whole(json.trim()).filter(|value| matches!(value, Json::Object(_)))?;
    Some((value.to_string(), rest))
}
