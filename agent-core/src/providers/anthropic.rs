//! Anthropic's Messages API.

use std::sync::Arc;

use reqwest::Url;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::body::{arguments_object, close, legal_id, legal_name};
use super::codec::{
    Codec, Draft, Fields, Str, Target, parse, reported, strict_or_plain, text, unreadable, versioned, with_path,
};
use super::reply::Reply;
use crate::model::{Finish, Thinking, ToolSpec};
use crate::schema::dialect::ANTHROPIC_STRICT;
use crate::{Content, Error, ErrorKind, Media, Message, Part};

/// Marks `replay` data that is a redacted block, not a signature. Neither has a colon.
const REDACTED: &str = "redacted:";

pub(super) struct Messages;

/// A whole message, or an event of a stream.
#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<Str<'a>>,
    content: Option<Vec<Block<'a>>>,
    stop_reason: Option<Str<'a>>,
    usage: Option<Counts>,
    index: Option<u64>,
    message: Option<&'a RawValue>,
    content_block: Option<Block<'a>>,
    delta: Option<Block<'a>>,
    error: Option<serde::de::IgnoredAny>,
}

/// A block, or a change to a block or to the message.
#[derive(Deserialize)]
struct Block<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<Str<'a>>,
    text: Option<Str<'a>>,
    thinking: Option<Str<'a>>,
    signature: Option<Str<'a>>,
    data: Option<Str<'a>>,
    id: Option<Str<'a>>,
    name: Option<Str<'a>>,
    input: Option<&'a RawValue>,
    partial_json: Option<Str<'a>>,
    stop_reason: Option<Str<'a>>,
}

#[derive(Deserialize)]
struct Counts {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
}

impl Codec for Messages {
    fn url(&self, base: Url, _: &str, _: bool) -> Url {
        with_path(versioned(base, "v1"), ["messages"])
    }

    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[("anthropic-version", "2023-06-01")]
    }

    fn fields(&self, draft: &Draft<'_>) -> Result<Fields, Error> {
        let (quirks, settings) = (&draft.target.quirks, draft.request.settings);
        let schema =
            draft.request.schema().map(|schema| ANTHROPIC_STRICT.try_rewrite(schema)).transpose().map_err(|what| {
                Error::config(format!("Anthropic cannot enforce an output with {what}; set `output_mode` to `tool`"))
            })?;
        let max_tokens = settings.max_tokens.unwrap_or(quirks.max_tokens);
        let (thinking, effort) = match settings.thinking {
            None => (Value::Null, None),
            Some(Thinking::Off) => (json!({"type": "disabled"}), None),
            Some(level) if quirks.takes_thinking_budget => {
                (json!({"type": "enabled", "budget_tokens": level.budget().min(max_tokens / 2).max(1024)}), None)
            }
            Some(level) => (json!({"type": "adaptive"}), Some(level.effort())),
        };
        let samples = matches!(settings.thinking, None | Some(Thinking::Off));
        let cache = quirks.caches_on_request.then(|| json!({"type": "ephemeral"}));
        // One breakpoint after the instructions serves other runs; the top-level one follows the conversation.
        let system =
            Fields::default().set("type", "text").set("text", &*draft.instructions).set("cache_control", cache.clone());
        let choice = Fields::default()
            .set("type", if draft.forces { "any" } else { "auto" })
            .set("disable_parallel_tool_use", settings.parallel_tool_calls.map(|parallel| !parallel));
        let format = schema.map(|schema| json!({"type": "json_schema", "schema": schema}));
        Ok(Fields::default()
            .set("model", &*draft.target.model)
            .set("stream", draft.is_streamed().then_some(true))
            .set("max_tokens", max_tokens)
            .set("system", (!draft.instructions.trim().is_empty()).then(|| vec![system]))
            .set("cache_control", cache)
            .set("temperature", settings.temperature.filter(|_| samples))
            .set("top_p", settings.top_p.filter(|_| samples))
            .set("stop_sequences", settings.stop.clone())
            .set("thinking", thinking)
            .set("output_config", Fields::default().set("effort", effort).set("format", format))
            .set("tool_choice", draft.has_tools().then_some(choice)))
    }

    fn tool(&self, target: &Target, tool: &ToolSpec) -> Arc<str> {
        let strict = target.quirks.strict_tools.then_some(&ANTHROPIC_STRICT);
        tool.encoded(if strict.is_some() { "anthropic strict" } else { "anthropic" }, |tool| {
            let (schema, strict) = strict_or_plain(tool, strict);
            let fields = Fields::default().set("name", tool.name()).set("description", tool.description());
            fields.set("input_schema", schema).set("strict", strict.then_some(true)).into()
        })
    }

    fn open_messages(&self, _: &Draft<'_>, out: &mut Vec<u8>) {
        put!(out, r#""messages":["#);
    }

    fn message(&self, target: &Target, message: &Message, out: &mut Vec<u8>) -> Result<(), Error> {
        let (parts, is_own) = target.parts(message);
        let is_reply = matches!(message, Message::Assistant { .. });
        if is_reply && message.calls().next().is_none() && message.as_text().trim().is_empty() {
            return Ok(());
        }
        let role = if is_reply { "assistant" } else { "user" };
        put!(out, r#"{"role":"#, role, r#","content":["#);
        match message {
            Message::User { content } => content.iter().for_each(|piece| match piece {
                Content::Text(text) => write_text(text, out),
                Content::Image(image) => write_media("image", image, out),
                Content::Document(file) => write_media("document", file, out),
            }),
            Message::Correction { text } => write_text(text, out),
            Message::Tool { results } => {
                for result in results {
                    put!(out, r#"{"type":"tool_result","tool_use_id":"#, legal_id(&result.id, false));
                    put!(out, r#","content":"#, result.content, r#","is_error":"#, result.is_error, "},");
                }
            }
            Message::Assistant { .. } => parts.iter().for_each(|part| write_part(part, is_own, out)),
        }
        close(out, "]},");
        Ok(())
    }

    fn body(&self, json: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
        let message: Envelope<'_> = parse(json)?;
        match (&message.content, &message.error) {
            (_, Some(_)) => Err(reported(json)),
            (None, _) => Err(unreadable(json, &"it has no content")),
            _ => read_message(&message, reply),
        }
    }

    fn event(&self, json: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
        if json == "[DONE]" {
            return Ok(());
        }
        let event: Envelope<'_> = parse(json)?;
        match (text(&event.kind), event.message, &event.content_block, &event.delta) {
            (kind, ..) if kind == "error" || event.error.is_some() => return Err(reported(json)),
            ("message_start", Some(message), ..) => read_message(&parse(message.get())?, reply)?,
            ("content_block_start", _, Some(block), _) => read_block(block, event.index.unwrap_or(0), reply),
            ("content_block_delta", _, _, Some(delta)) => {
                read_words(delta, reply);
                reply.arguments(event.index, text(&delta.partial_json));
            }
            ("message_delta", _, _, Some(delta)) => {
                read_usage(event.usage.as_ref(), reply);
                read_stop(text(&delta.stop_reason), reply)?;
            }
            ("message_stop", ..) => reply.has_ended = true,
            _ => {}
        }
        Ok(())
    }
}

/// Blank text blocks are refused.
fn write_text(text: &str, out: &mut Vec<u8>) {
    if !text.trim().is_empty() {
        put!(out, r#"{"type":"text","text":"#, text, "},");
    }
}

fn write_media(kind: &str, media: &Media, out: &mut Vec<u8>) {
    put!(
        out,
        r#"{"type":"#,
        kind,
        r#","source":{"type":"base64","media_type":"#,
        media.media_type,
        r#","data":"#,
        media.base64,
        "}},"
    );
}

fn write_part(part: &Part, is_own: bool, out: &mut Vec<u8>) {
    match part {
        Part::Text { text, .. } => write_text(text, out),
        Part::Thinking { text, replay: Some(replay) } if is_own => match replay.strip_prefix(REDACTED) {
            Some(data) => put!(out, r#"{"type":"redacted_thinking","data":"#, data, "},"),
            None => put!(out, r#"{"type":"thinking","thinking":"#, text, r#","signature":"#, replay, "},"),
        },
        Part::Thinking { .. } => {}
        Part::Call(call) => {
            put!(out, r#"{"type":"tool_use","id":"#, legal_id(&call.id, false), r#","name":"#, legal_name(&call.name));
            put!(out, r#","input":"#, arguments_object(&call.arguments), "},");
        }
    }
}

fn read_message(message: &Envelope<'_>, reply: &mut Reply<'_>) -> Result<(), Error> {
    (0..).zip(message.content.iter().flatten()).for_each(|(index, block)| read_block(block, index, reply));
    read_usage(message.usage.as_ref(), reply);
    read_stop(text(&message.stop_reason), reply)
}

fn read_block(block: &Block<'_>, index: u64, reply: &mut Reply<'_>) {
    match text(&block.kind) {
        "text" => reply.text(text(&block.text)),
        "thinking" => {
            reply.open(Part::Thinking { text: String::new(), replay: None });
            read_words(block, reply);
        }
        "redacted_thinking" => {
            reply.open(Part::Thinking { text: String::new(), replay: None });
            reply.sign(&format!("{REDACTED}{}", text(&block.data)));
        }
        "tool_use" => {
            reply.open_call(index, text(&block.id), text(&block.name));
            // A stream opens the block with an empty object, and then sends the real one.
            reply.arguments(None, block.input.map(RawValue::get).filter(|input| *input != "{}").unwrap_or_default());
        }
        _ => {}
    }
}

fn read_words(block: &Block<'_>, reply: &mut Reply<'_>) {
    reply.text(text(&block.text));
    reply.thinking(text(&block.thinking));
    reply.sign(text(&block.signature));
}

/// Counts are running totals, and a later event may repeat only some of them.
fn read_usage(counts: Option<&Counts>, reply: &mut Reply<'_>) {
    let (Some(counts), usage) = (counts, &mut reply.usage) else { return };
    let [fresh, written] = &mut reply.uncached_tokens;
    *fresh = counts.input_tokens.unwrap_or(*fresh);
    *written = counts.cache_creation_input_tokens.unwrap_or(*written);
    usage.cached_tokens = counts.cache_read_input_tokens.unwrap_or(usage.cached_tokens);
    usage.input_tokens = fresh.saturating_add(*written).saturating_add(usage.cached_tokens);
    usage.output_tokens = counts.output_tokens.unwrap_or(usage.output_tokens);
}

fn read_stop(reason: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
    // Only `message_stop` ends a stream, so this does not mark the reply as stopped.
    reply.finish = match reason {
        "max_tokens" | "model_context_window_exceeded" => Finish::Length,
        "refusal" => Finish::Refusal(String::new()),
        "schema_enforcement_failed" => return Err(Error::new(ErrorKind::Provider, "the schema could not be enforced")),
        _ => return Ok(()),
    };
    Ok(())
}
