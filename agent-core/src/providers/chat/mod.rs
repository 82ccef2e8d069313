//! OpenAI's Chat Completions, and the servers that are compatible with it.

mod read;

use std::sync::Arc;

use reqwest::Url;
use serde_json::{Map, Value, json};

use super::body::{arguments_object, close, data_url, legal_id, legal_name};
use super::codec::{Codec, Draft, Fields, Target, strict_or_plain, with_path};
use super::reply::Reply;
use crate::model::ToolSpec;
use crate::schema::dialect::{GRAMMAR, OPENAI_STRICT};
use crate::{Content, Error, Message, Part};

pub(super) struct Chat;

impl Codec for Chat {
    fn url(&self, base: Url, _: &str, _: bool) -> Url {
        with_path(base, ["chat", "completions"])
    }

    fn fields(&self, draft: &Draft<'_>) -> Result<Fields, Error> {
        let (quirks, settings) = (&draft.target.quirks, draft.request.settings);
        let format = draft.request.enforced().map(|spec| {
            let (schema, strict) = if quirks.has_grammar {
                (GRAMMAR.rewrite(spec.schema()), false)
            } else {
                strict_or_plain(spec, Some(&OPENAI_STRICT))
            };
            json!({"type": "json_schema", "json_schema": {"name": spec.name(), "schema": schema, "strict": strict}})
        });
        let samples = quirks.takes_sampling(settings);
        Ok(Fields::default()
            .set("model", &*draft.target.model)
            .set("stream", draft.is_streamed().then_some(true))
            .set(
                "stream_options",
                (draft.is_streamed() && quirks.takes_stream_options).then(|| json!({"include_usage": true})),
            )
            .set("temperature", settings.temperature.filter(|_| samples))
            .set("top_p", settings.top_p.filter(|_| samples))
            .set(quirks.max_tokens_field, settings.max_tokens)
            .set("seed", settings.seed)
            .set("stop", settings.stop.clone())
            .set("reasoning_effort", settings.thinking.map(|thinking| thinking.effort()))
            .set("cache_control", quirks.caches_on_request.then(|| json!({"type": "ephemeral"})))
            .set("response_format", format)
            .set("tool_choice", quirks.force.filter(|_| draft.forces))
            .set("parallel_tool_calls", settings.parallel_tool_calls.filter(|_| draft.has_tools())))
    }

    fn tool(&self, target: &Target, tool: &ToolSpec) -> Arc<str> {
        let strict = target.quirks.strict_tools.then_some(&OPENAI_STRICT);
        let has_grammar = target.quirks.gets_grammar_layer;
        let format = if has_grammar {
            "chat grammar"
        } else if strict.is_some() {
            "chat strict"
        } else {
            "chat"
        };
        tool.encoded(format, |tool| {
            let (schema, strict) =
                if has_grammar { (GRAMMAR.rewrite(tool.schema()), false) } else { strict_or_plain(tool, strict) };
            function_tool(tool, schema, strict)
        })
    }

    fn open_messages(&self, draft: &Draft<'_>, out: &mut Vec<u8>) {
        put!(out, r#""messages":["#);
        if !draft.instructions.is_empty() {
            put!(out, r#"{"role":"system","content":"#, draft.instructions, "},");
        }
    }

    fn message(&self, target: &Target, message: &Message, out: &mut Vec<u8>) -> Result<(), Error> {
        let id = |id| legal_id(id, target.quirks.has_nine_character_ids);
        match message {
            Message::User { content } if content.iter().any(|piece| piece.as_text().is_none()) => {
                put!(out, r#"{"role":"user","content":"#, content.iter().map(piece).collect::<Value>(), "},");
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
            Message::Assistant { .. } => {
                let (parts, is_own) = target.parts(message);
                put!(out, r#"{"role":"assistant","#);
                let (text, has_calls) = (message.as_text(), message.calls().next().is_some());
                if !text.is_empty() || !has_calls {
                    put!(out, r#""content":"#, text, ",");
                }
                for (name, value) in echoed(parts, is_own, target.quirks.wants_reasoning_content) {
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
                        if let Some(extra) =
                            call.replay.as_deref().filter(|_| is_own).and_then(|json| json.parse::<Value>().ok())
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

fn piece(content: &Content) -> Value {
    match content {
        Content::Text(text) => json!({"type": "text", "text": text}),
        Content::Image(image) => json!({"type": "image_url", "image_url": {"url": data_url(image)}}),
        Content::Document(file) => {
            json!({"type": "file", "file": {"filename": "document.pdf", "file_data": data_url(file)}})
        }
    }
}

/// The fields that the server wants back on its own message. `reasoning_content` is stored as a mark alone.
fn echoed(parts: &[Part], is_own: bool, wants_reasoning: bool) -> Map<String, Value> {
    let mut fields: Map<String, Value> = match parts.first() {
        Some(Part::Thinking { replay: Some(json), .. }) if is_own => serde_json::from_str(json).unwrap_or_default(),
        _ => Map::new(),
    };
    if wants_reasoning || fields.contains_key(read::REASONING_CONTENT) {
        let reasoning: String = parts.iter().filter(|_| is_own).filter_map(Part::as_thinking).collect();
        fields.insert(read::REASONING_CONTENT.into(), reasoning.into());
    }
    fields
}
