//! OpenAI's Chat Completions, and the servers that are compatible with it.

mod calls;
mod read;

use std::sync::Arc;

use reqwest::Url;
use serde_json::{Map, Value, json};

use super::catalog::{Effort, Help};
use super::codec::{Codec, Target, with_path};
use super::draft::Draft;
use super::json::{Fields, close};
use super::reply::Reply;
use super::turns::{
    NO_REPLY, Turn, arguments_object, data_url, file_name, is_empty, legal_id, legal_name,
    not_taken,
};
use crate::model::ToolSpec;
use crate::schema::dialect::{GRAMMAR, OPENAI_STRICT, strict_or_plain};
use crate::{Content, Error, Message, Part};

pub(super) struct Chat;

impl Codec for Chat {
    fn url(&self, base: Url, _: &str, _: bool) -> Url {
        with_path(base, ["chat", "completions"])
    }

    fn fields(&self, draft: &Draft<'_>) -> Result<Fields, Error> {
        let (quirks, options) = (&draft.target.quirks, &draft.options);
        let format = draft.request.enforced().map(|spec| {
            let (schema, strict) = if quirks.has_grammar {
                (GRAMMAR.rewrite(spec.schema()), false)
            } else {
                strict_or_plain(spec.schema(), Some(&OPENAI_STRICT))
            };
            json!({"type": "json_schema", "json_schema": {"name": spec.name(), "schema": schema, "strict": strict}})
        });
        // llama.cpp can be started with a penalty, which damages the values that a model copies.
        let no_penalty =
            (quirks.help != Help::None && (format.is_some() || draft.has_tools())).then_some(1);
        let is_switched_off = quirks.has_thinking_switch && options.effort == Some(Effort::None);
        Ok(Fields::default()
            .set("model", &*draft.target.model)
            .set("stream", options.is_streamed.then_some(true))
            .set("stream_options", options.asks_for_usage.then(|| json!({"include_usage": true})))
            .set("temperature", options.temperature)
            .set("top_p", options.top_p)
            .set("repeat_penalty", no_penalty)
            .set(options.max_tokens_field, options.max_tokens)
            .set(if quirks.is_mistral { "random_seed" } else { "seed" }, options.seed)
            .set("stop", options.stop.clone())
            .set("reasoning_effort", options.effort.filter(|_| !is_switched_off).map(Effort::name))
            .set("thinking", is_switched_off.then(|| json!({"type": "disabled"})))
            .set("cache_control", options.asks_for_caching.then(|| json!({"type": "ephemeral"})))
            .set("response_format", format)
            .set("tool_choice", quirks.force.filter(|_| options.forces_call))
            .set("parallel_tool_calls", options.parallel_calls))
    }

    fn tool(&self, draft: &Draft<'_>, tool: &ToolSpec) -> Arc<str> {
        if draft.target.quirks.help != Help::None {
            return tool.encoded("chat grammar", |tool| {
                function_tool(tool, GRAMMAR.rewrite(tool.schema()), false)
            });
        }
        let strict = draft.options.has_strict_tools.then_some(&OPENAI_STRICT);
        tool.encoded(if strict.is_some() { "chat strict" } else { "chat" }, |tool| {
            let (schema, strict) = strict_or_plain(tool.schema(), strict);
            function_tool(tool, schema, strict)
        })
    }

    fn open_messages(&self, draft: &Draft<'_>, out: &mut Vec<u8>) {
        put!(out, r#""messages":["#);
        if !draft.instructions.is_empty() {
            put!(out, r#"{"role":"system","content":"#, draft.instructions, "},");
        }
    }

    fn message(&self, target: &Target, turn: Turn<'_>, out: &mut Vec<u8>) -> Result<(), Error> {
        let Turn { message, replays, .. } = turn;
        let id = |id| legal_id(id, target, turn);
        match message {
            Message::User { content } if content.iter().any(|piece| piece.as_text().is_none()) => {
                let piece =
                    |content| piece(content, target).ok_or_else(|| not_taken(target, content));
                let pieces = content.iter().map(piece).collect::<Result<Value, _>>()?;
                put!(out, r#"{"role":"user","content":"#, pieces, "},");
            }
            Message::User { .. } | Message::Correction { .. } => {
                put!(out, r#"{"role":"user","content":"#, message.as_text(), "},")
            }
            Message::Tool { results } => {
                for result in results {
                    put!(
                        out,
                        r#"{"role":"tool","tool_call_id":"#,
                        id(&result.id),
                        r#","content":"#,
                        result.content,
                        "},"
                    );
                }
            }
            Message::Assistant { parts, .. } => {
                put!(out, r#"{"role":"assistant","#);
                let (text, has_calls) = (message.as_text(), message.calls().next().is_some());
                if is_empty(message) {
                    put!(out, r#""content":"#, NO_REPLY, ",");
                } else if !text.is_empty() {
                    put!(out, r#""content":"#, text, ",");
                }
                for (name, value) in echoed(parts, replays, target.quirks.wants_reasoning_content) {
                    put!(out, name, ":", value, ",");
                }
                if has_calls {
                    put!(out, r#""tool_calls":["#);
                    for call in message.calls() {
                        put!(
                            out,
                            r#"{"id":"#,
                            id(&call.id),
                            r#","type":"function","function":{"name":"#,
                            legal_name(&call.name)
                        );
                        put!(out, r#","arguments":"#, arguments_object(&call.arguments).get(), "}");
                        if let Some(extra) = call
                            .replay
                            .as_deref()
                            .filter(|_| replays)
                            .and_then(|json| json.parse::<Value>().ok())
                        {
                            put!(out, r#","extra_content":"#, extra);
                        }
                        put!(out, "},");
                    }
                    close(out, "]");
                }
                close(out, "},");
            }
        }
        Ok(())
    }

    fn body(&self, json: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
        read::body(json, reply)
    }

    fn event(&self, json: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
        read::event(json, reply)
    }
}

pub(super) fn function_tool(tool: &ToolSpec, schema: Value, strict: bool) -> Value {
    let function = Fields::default()
        .set("name", tool.name())
        .set("description", tool.description())
        .set("parameters", schema)
        .set("strict", strict.then_some(true));
    json!({"type": "function", "function": Value::from(function)})
}

fn piece(content: &Content, target: &Target) -> Option<Value> {
    let image = |url: &str| json!({"type": "image_url", "image_url": {"url": url}});
    let document = |name: &str, url: &str| match target.quirks.is_mistral {
        true => json!({"type": "document_url", "document_url": url}),
        false => json!({"type": "file", "file": {"filename": name, "file_data": url}}),
    };
    let fetches_pdfs = target.quirks.is_mistral || target.prefix == "openrouter";
    Some(match content {
        Content::Text(text) => json!({"type": "text", "text": text}),
        Content::Image(file) => image(&data_url(file)),
        Content::Document(file) if file.is_recording() => {
            let format = match &*file.media_type {
                "audio/wav" => "wav",
                "audio/mpeg" => "mp3",
                _ => return None,
            };
            json!({"type": "input_audio", "input_audio": {"data": file.base64, "format": format}})
        }
        Content::Document(file) => document(&file_name(file), &data_url(file)),
        Content::Link(link) if !link.is_on_the_web() => return None,
        Content::Link(link) if link.is_image() => image(&link.url),
        Content::Link(link) if link.is_pdf() && fetches_pdfs => document("document.pdf", &link.url),
        Content::Link(_) => return None,
    })
}

/// The fields that the server wants back on its own message. `reasoning_content` is stored as a
/// mark alone.
fn echoed(parts: &[Part], replays: bool, wants_reasoning: bool) -> Map<String, Value> {
    let mut fields: Map<String, Value> = match parts.first() {
        Some(Part::Thinking { replay: Some(json), .. }) if replays => {
            serde_json::from_str(json).unwrap_or_default()
        }
        _ => Map::new(),
    };
    if wants_reasoning || fields.contains_key(read::REASONING_CONTENT) {
        let reasoning: String =
            parts.iter().filter(|_| replays).filter_map(Part::as_thinking).collect();
        fields.insert(read::REASONING_CONTENT.into(), reasoning.into());
    }
    fields
}
