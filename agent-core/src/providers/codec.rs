//! What a protocol must say: a request as bytes, and bytes as a reply. No codec does I/O.

use std::borrow::Cow;
use std::sync::Arc;

use reqwest::Url;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::catalog::{Provider, Quirks};
use super::reply::Reply;
use crate::model::{Request, ToolSpec};
use crate::output::is_output_tool;
use crate::schema::dialect::{self, Dialect};
use crate::schema::{is_required, properties};
use crate::{Error, ErrorKind, Message, Part};

/// One model at one provider.
pub(super) struct Target {
    pub provider: &'static Provider,
    pub model: String,
    pub quirks: Quirks,
    /// Marks the replies whose opaque data this server can be sent.
    pub origin: Arc<str>,
}

impl Target {
    /// A message's parts, and whether this server wrote them.
    pub fn parts<'a>(&self, message: &'a Message) -> (&'a [Part], bool) {
        match message {
            Message::Assistant { parts, provider } => (parts, provider.as_ref() == Some(&self.origin)),
            _ => (&[], false),
        }
    }
}

/// A request, with the choices that do not depend on the protocol made.
pub(super) struct Draft<'a> {
    pub target: &'a Target,
    pub request: Request<'a>,
    pub instructions: Cow<'a, str>,
    /// Whether to force a tool call.
    pub forces: bool,
    pub context_size: Option<u32>,
}

impl<'a> Draft<'a> {
    pub fn new(target: &'a Target, request: Request<'a>, may_force: bool, context_size: Option<u32>) -> Self {
        let mut instructions = Cow::from(request.instructions);
        if request.requires_call() && !may_force {
            let outputs: Vec<_> =
                request.tools.iter().map(|tool| tool.name()).filter(|name| is_output_tool(name)).collect();
            let rule = match outputs.join(" or ") {
                names if names.is_empty() => "Call a tool before you answer.".to_owned(),
                names => format!("Give your final answer by calling {names}."),
            };
            instructions = [request.instructions, &rule].join("\n\n").trim_start().to_owned().into();
        }
        Self { target, request, instructions, forces: request.requires_call() && may_force, context_size }
    }

    pub fn is_streamed(&self) -> bool {
        self.request.sink.is_some()
    }

    pub fn has_tools(&self) -> bool {
        !self.request.tools.is_empty()
    }
}

pub(super) trait Codec: Sync {
    fn url(&self, base: Url, model: &str, is_streamed: bool) -> Url;

    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// Whether a stream is one JSON value a line, in place of server-sent events.
    fn streams_lines(&self) -> bool {
        false
    }

    /// Every field of the body but the tools and the messages.
    fn fields(&self, draft: &Draft<'_>) -> Result<Fields, Error>;

    /// What stands before and after the list of tools.
    fn around_tools(&self) -> [&'static str; 2] {
        ["\"tools\":[", "]"]
    }

    fn tool(&self, target: &Target, tool: &ToolSpec) -> Arc<str>;

    /// Opens the list of messages, and writes the instructions if they belong in it.
    fn open_messages(&self, draft: &Draft<'_>, out: &mut Vec<u8>);

    /// Writes any number of list items, each followed by a comma.
    fn message(&self, target: &Target, message: &Message, out: &mut Vec<u8>) -> Result<(), Error>;

    /// Reads a whole reply.
    fn body(&self, json: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
        self.event(json, reply)
    }

    /// Reads one event of a stream.
    fn event(&self, json: &str, reply: &mut Reply<'_>) -> Result<(), Error>;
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

pub(super) fn with_path<'a>(mut base: Url, segments: impl IntoIterator<Item = &'a str>) -> Url {
    base.path_segments_mut().expect("an HTTP URL has a path").pop_if_empty().extend(segments);
    base
}

/// For protocols whose base URL is written both with and without their version.
pub(super) fn versioned(base: Url, version: &str) -> Url {
    if base.path().trim_end_matches('/').ends_with(version) { base } else { with_path(base, [version]) }
}

/// The schema in the strict dialect if that is wanted and keeps its meaning, and whether it is.
pub(super) fn strict_or_plain(spec: &ToolSpec, strict: Option<&Dialect>) -> (Value, bool) {
    let is_union = spec.schema().get("anyOf").is_some();
    match strict.filter(|_| !is_union).and_then(|dialect| dialect.try_rewrite(spec.schema()).ok()) {
        Some(schema) => (schema, true),
        None => (without_root_union(dialect::PLAIN.rewrite(spec.schema())), false),
    }
}

/// Providers take only one object at the root, so the variants' fields are offered together.
pub(super) fn without_root_union(mut schema: Value) -> Value {
    let Some(Value::Array(variants)) = schema.as_object_mut().and_then(|root| root.shift_remove("anyOf")) else {
        return schema;
    };
    let mut fields = serde_json::Map::new();
    for (name, _) in variants.iter().flat_map(properties) {
        let mut forms: Vec<_> = variants.iter().filter_map(|variant| variant["properties"].get(name)).collect();
        forms.dedup();
        fields.insert(name.clone(), if let [only] = forms[..] { only.clone() } else { json!({"anyOf": forms}) });
    }
    schema["required"] =
        fields.keys().filter(|name| variants.iter().all(|variant| is_required(variant, name))).cloned().collect();
    (schema["type"], schema["properties"]) = ("object".into(), fields.into());
    schema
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

/// Groq's code for a call that breaks its schema.
const UNPARSED_CALL: &str = "tool_use_failed";

/// The server could not use what the model meant as a call. That is the model's mistake, not a failure of the server.
pub(crate) fn is_unparsed_call(error: &Error) -> bool {
    error.status().is_some()
        && ["error parsing tool call", UNPARSED_CALL].iter().any(|words| error.to_string().contains(words))
}

/// The provider's own words in an error body.
pub(super) fn error_message(body: &str) -> String {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let json = json.get(0).or(json.get("response")).unwrap_or(&json);
    let places = [&json["error"]["message"], &json["error"], &json["message"], &json["detail"]];
    let message = places.into_iter().find_map(Value::as_str).unwrap_or(body.trim());
    let code = if json["error"]["code"] == UNPARSED_CALL { UNPARSED_CALL } else { "" };
    format!("{} {code}", crate::text::excerpt(message, 4000)).trim_end_matches(' ').to_owned()
}

/// An error inside a reply whose status was a success.
pub(super) fn reported(body: &str) -> Error {
    Error::new(ErrorKind::Provider, error_message(body))
}
