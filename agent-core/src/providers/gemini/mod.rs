//! Google's generateContent API.

mod read;

use std::sync::Arc;

use reqwest::Url;
use serde_json::json;

use super::catalog::Effort;
use super::codec::{Codec, Target, versioned, with_path};
use super::draft::Draft;
use super::json::{Fields, close, write_opaque};
use super::reply::Reply;
use super::turns::{Turn, arguments_object, legal_name};
use crate::model::ToolSpec;
use crate::schema::dialect::GEMINI;
use crate::{Content, Error, Media, Message, Part};

/// The documented stand-in for a call that Gemini did not sign: `skip_thought_signature_validator`
/// in base64.
const NO_SIGNATURE: &str = "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I=";

pub(super) struct Gemini;

impl Codec for Gemini {
    fn url(&self, base: Url, model: &str, is_streamed: bool) -> Url {
        let method = if is_streamed { "streamGenerateContent" } else { "generateContent" };
        let resource = format!("{}:{method}", model.trim_start_matches("models/"));
        let mut url = with_path(versioned(base, "v1beta"), ["models", &resource]);
        if is_streamed {
            url.query_pairs_mut().append_pair("alt", "sse");
        }
        url
    }

    fn fields(&self, draft: &Draft<'_>) -> Result<Fields, Error> {
        let options = &draft.options;
        let thinking = options.effort.map(|effort| {
            let shows_thoughts = effort > Effort::Minimal;
            match draft.target.quirks.takes_thinking_budget {
                true => json!({"includeThoughts": shows_thoughts, "thinkingBudget": effort.budget()}),
                false => json!({"includeThoughts": shows_thoughts, "thinkingLevel": effort.name().to_uppercase()}),
            }
        });
        let schema = draft.request.schema().map(|schema| GEMINI.rewrite(schema));
        let generation = Fields::default()
            .set("temperature", options.temperature)
            .set("topP", options.top_p)
            .set("maxOutputTokens", options.max_tokens)
            .set("seed", options.seed)
            .set("stopSequences", options.stop.clone())
            .set("thinkingConfig", thinking)
            .set("responseMimeType", schema.is_some().then_some("application/json"))
            .set("responseJsonSchema", schema);
        Ok(Fields::default()
            .set(
                "systemInstruction",
                (!draft.instructions.is_empty())
                    .then(|| json!({"parts": [{"text": draft.instructions}]})),
            )
            .set("generationConfig", generation)
            .set(
                "toolConfig",
                options.forces_call.then(|| json!({"functionCallingConfig": {"mode": "ANY"}})),
            ))
    }

    fn around_tools(&self) -> [&'static str; 2] {
        [r#""tools":[{"functionDeclarations":["#, "]}]"]
    }

    fn tool(&self, _: &Draft<'_>, tool: &ToolSpec) -> Arc<str> {
        tool.encoded("gemini", |tool| {
            json!({"name": tool.name(), "description": tool.description(), "parametersJsonSchema": GEMINI.rewrite(tool.schema())})
        })
    }

    fn open_messages(&self, _: &Draft<'_>, out: &mut Vec<u8>) {
        put!(out, r#""contents":["#);
    }

    fn message(&self, _: &Target, turn: Turn<'_>, out: &mut Vec<u8>) -> Result<(), Error> {
        let message = turn.message;
        let start = out.len();
        let role = if matches!(message, Message::Assistant { .. }) { "model" } else { "user" };
        put!(out, r#"{"role":"#, role, r#","parts":["#);
        let first_part = out.len();
        match message {
            Message::User { content } => content.iter().for_each(|piece| match piece {
                Content::Text(text) => put!(out, r#"{"text":"#, text, "},"),
                Content::Image(media) | Content::Document(media) => {
                    put!(
                        out,
                        r#"{"inlineData":{"mimeType":"#,
                        media.media_type,
                        r#","data":"#,
                        media.base64,
                        "}},"
                    );
                }
            }),
            Message::Correction { text } => put!(out, r#"{"text":"#, text, "},"),
            Message::Tool { results } => {
                // As text, since Gemini would follow a `$ref` key in a structured result.
                for result in results {
                    let key = if result.is_error { "error" } else { "output" };
                    put!(
                        out,
                        r#"{"functionResponse":{"id":"#,
                        result.id,
                        r#","name":"#,
                        legal_name(&result.name)
                    );
                    put!(out, r#","response":{"#, key, ":", result.content, "}}},");
                }
            }
            Message::Assistant { .. } => write_parts(turn, out),
        }
        if out.len() == first_part {
            out.truncate(start)
        } else {
            close(out, "]},")
        }
        Ok(())
    }

    fn takes_file(&self, file: &Media) -> bool {
        ["application/pdf", "audio/", "video/"].iter().any(|kind| file.media_type.starts_with(kind))
    }

    fn body(&self, json: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
        read::body(json, reply)
    }

    fn event(&self, json: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
        read::event(json, reply)
    }
}

fn write_parts(turn: Turn<'_>, out: &mut Vec<u8>) {
    let mut is_first_call = true;
    for part in turn.message.parts() {
        let replay = match part {
            Part::Text { replay, .. } | Part::Thinking { replay, .. } => replay,
            Part::Call(call) => &call.replay,
            Part::Opaque { json } if turn.is_own => {
                write_opaque(json, out);
                continue;
            }
            Part::Citation(_) | Part::Opaque { .. } => continue,
        };
        let mut signature = replay.as_deref().filter(|_| turn.replays);
        match part {
            Part::Text { text, .. } if !text.is_empty() || signature.is_some() => {
                put!(out, r#"{"text":"#, text)
            }
            Part::Thinking { text, .. } if signature.is_some() => {
                put!(out, r#"{"thought":true,"text":"#, text)
            }
            Part::Call(call) => {
                put!(
                    out,
                    r#"{"functionCall":{"id":"#,
                    call.id,
                    r#","name":"#,
                    legal_name(&call.name)
                );
                put!(out, r#","args":"#, arguments_object(&call.arguments), "}");
                signature = signature.or(is_first_call.then_some(NO_SIGNATURE));
                is_first_call = false;
            }
            _ => continue,
        }
        if let Some(signature) = signature {
            put!(out, r#","thoughtSignature":"#, signature);
        }
        put!(out, "},");
    }
}
