//! Writes and reads the JSON of requests and replies, with few copies.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::{Error, ErrorKind};

/// Appends literals as they are, and every other expression as a JSON value.
macro_rules! put {
    ($out:expr $(,)?) => {};
    ($out:expr, $raw:literal $(, $($rest:tt)*)?) => {{
        $out.extend_from_slice($raw.as_bytes());
        put!($out $(, $($rest)*)?);
    }};
    ($out:expr, $value:expr $(, $($rest:tt)*)?) => {{
        serde_json::to_writer(&mut *$out, &$value).expect("plain data serialises");
        put!($out $(, $($rest)*)?);
    }};
}

/// Ends a list or an object whose items were each followed by a comma.
pub(super) fn close(out: &mut Vec<u8>, ending: &str) {
    out.pop_if(|last| *last == b',');
    out.extend_from_slice(ending.as_bytes());
}

/// A JSON object that leaves out what is unset.
#[derive(Default)]
pub(super) struct Fields(pub Vec<(Cow<'static, str>, Value)>);

impl Fields {
    pub fn set(mut self, name: &'static str, value: impl Into<Value>) -> Self {
        match value.into() {
            Value::Null => {}
            Value::Array(items) if items.is_empty() => {}
            Value::Object(fields) if fields.is_empty() => {}
            value => self.0.push((name.into(), value)),
        }
        self
    }
}

impl From<Fields> for Value {
    fn from(fields: Fields) -> Self {
        fields.0.into_iter().collect()
    }
}

/// A string that is borrowed from the reply unless it has escapes.
#[derive(Default, Deserialize)]
pub(super) struct Str<'a>(#[serde(borrow)] pub Cow<'a, str>);

pub(super) fn text<'a>(field: &'a Option<Str<'_>>) -> &'a str {
    field.as_ref().map_or("", |text| &text.0)
}

/// Arguments come as an object, or as its text in a string.
pub(super) fn arguments_text(raw: Option<&RawValue>) -> Cow<'_, str> {
    let json = raw.map_or("", RawValue::get);
    if json.starts_with('"') {
        serde_json::from_str::<Str<'_>>(json).map_or(json.into(), |text| text.0)
    } else {
        json.into()
    }
}

pub(super) fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, Error> {
    serde_json::from_str(json).map_err(|error| unreadable(json, &error))
}

pub(super) fn unreadable(body: &str, reason: &dyn std::fmt::Display) -> Error {
    let reason = reason.to_string();
    let [reason, body] = [&reason, body].map(|text| crate::text::excerpt(text, 300));
    Error::new(ErrorKind::Protocol, format!("the reply cannot be read ({reason}): {body}"))
}

/// A field's text, or nothing if it has none.
pub(super) fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Writes a provider's own JSON back as a list item. A stored history may have been edited, so it
/// is checked.
pub(super) fn write_opaque(json: &str, out: &mut Vec<u8>) {
    if let Ok(json) = serde_json::from_str::<&RawValue>(json) {
        put!(out, json, ",");
    }
}
