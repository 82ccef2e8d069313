//! Google's generateContent API.

mod hosted;
mod read;

use std::sync::Arc;

use reqwest::Url;
use serde_json::json;

use super::catalog::Effort;
use super::codec::{Codec, Target, versioned, with_path, write_list};
use super::draft::Draft;
use super::json::{Fields, close, write_opaque};
use super::reply::Reply;
use super::turns::{Turn, arguments_object, legal_name, not_taken};
use crate::model::ToolSpec;
use crate::schema::dialect::GEMINI;
use crate::{Content, Error, HostedTool, Media, Message, Part};

/// The documented stand-in for a call that Gemini did not sign: `skip_thought_signature_validator`
/// in base64.
const NO_SIGNATURE: &str = "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I=";

#[derive(PartialEq)]
pub(super) enum Gemini {
    Direct,
    Vertex,
}

impl Codec for Gemini {
    fn url(&self, base: Url, model: &str, is_streamed: bool) -> Url {
        let method = if is_streamed { "streamGenerateContent" } else { "generateContent" };
        let resource = format!("{}:{method}", model.trim_start_matches("models/"));
        let base = match self {
            Self::Direct => versioned(base, "v1beta"),
            Self::Vertex => with_path(base, ["publishers", "google"]),
        };
        let mut url = with_path(base, ["models", &resource]);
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
        // Gemini 3 needs this beside functions. Older models refuse it, and Vertex lacks it.
        let shows_hosted_calls = *self == Self::Direct
            && options.has_hosted_tools
            && draft.target.quirks.profile.hosted_with_tools;
        let tools = Fields::default()
            .set("functionCallingConfig", options.forces_call.then(|| json!({"mode": "ANY"})))
            .set("includeServerSideToolInvocations", shows_hosted_calls.then_some(true));
        Ok(Fields::default()
            .set(
                "systemInstruction",
                (!draft.instructions.is_empty())
                    .then(|| json!({"parts": [{"text": draft.instructions}]})),
            )
            .set("generationConfig", generation)
            .set("toolConfig", tools))
    }

    fn tools(&self, _: &Draft<'_>, functions: &[Arc<str>], hosted: &[Arc<str>], out: &mut Vec<u8>) {
        let declarations = (!functions.is_empty())
            .then(|| format!(r#"{{"functionDeclarations":[{}]}}"#, functions.join(",")).into());
        write_list(declarations.iter().chain(hosted), out);
    }

    fn hosted_tool(&self, _: &Draft<'_>, tool: HostedTool) -> Option<&'static str> {
        Some(hosted::definition(tool))
    }

    fn tool(&self, _: &Draft<'_>, tool: &ToolSpec) -> Arc<str> {
        tool.encoded("gemini", |tool| {
            json!({"name": tool.name(), "description": tool.description(), "parametersJsonSchema": GEMINI.rewrite(tool.schema())})
        })
    }

    fn open_messages(&self, _: &Draft<'_>, out: &mut Vec<u8>) {
        put!(out, r#""contents":["#);
    }

    fn message(&self, target: &Target, turn: Turn<'_>, out: &mut Vec<u8>) -> Result<(), Error> {
        // Vertex refuses the field on models that give their calls no ids.
        let takes_ids = *self == Self::Direct || !target.model.contains("gemini-2");
        let message = turn.message;
        let start = out.len();
        let role = if matches!(message, Message::Assistant { .. }) { "model" } else { "user" };
        put!(out, r#"{"role":"#, role, r#","parts":["#);
        let first_part = out.len();
        match message {
            Message::User { content } => {
                // A file may come with no words, and an empty part is refused.
                let is_sent = |piece: &&Content| piece.as_text() != Some("") || content.len() == 1;
                content
                    .iter()
                    .filter(is_sent)
                    .try_for_each(|piece| write_piece(piece, target, out))?;
            }
            Message::Correction { text } => put!(out, r#"{"text":"#, text, "},"),
            Message::Tool { results } => {
                // As text, since Gemini would follow a `$ref` key in a structured result.
                for result in results {
                    let key = if result.is_error { "error" } else { "output" };
                    put!(out, r#"{"functionResponse":{"#);
                    write_call_name(takes_ids.then_some(&result.id), &result.name, out);
                    put!(out, r#","response":{"#, key, ":", result.content, "}}},");
                }
            }
            Message::Assistant { .. } => write_parts(target, turn, takes_ids, out),
        }
        if out.len() == first_part {
            out.truncate(start)
        } else {
            close(out, "]},")
        }
        Ok(())
    }

    fn takes_file(&self, file: &Media) -> bool {
        file.media_type == "application/pdf" || file.is_recording()
    }

    fn body(&self, json: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
        read::body(json, reply)
    }

    fn event(&self, json: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
        read::event(json, reply)
    }
}

fn write_piece(piece: &Content, target: &Target, out: &mut Vec<u8>) -> Result<(), Error> {
    match piece {
        Content::Text(text) => put!(out, r#"{"text":"#, text, "},"),
        Content::Image(media) | Content::Document(media) => {
            put!(out, r#"{"inlineData":{"mimeType":"#, media.media_type);
            put!(out, r#","data":"#, media.base64, "}},");
        }
        Content::Link(link) if link.url.starts_with("s3://") => {
            return Err(not_taken(target, piece));
        }
        Content::Link(link) => {
            put!(out, r#"{"fileData":{"mimeType":"#, link.media_type);
            put!(out, r#","fileUri":"#, link.url, "}},");
        }
    }
    Ok(())
}

fn write_call_name(id: Option<&String>, name: &str, out: &mut Vec<u8>) {
    if let Some(id) = id {
        put!(out, r#""id":"#, id, ",");
    }
    put!(out, r#""name":"#, legal_name(name));
}

fn write_parts(target: &Target, turn: Turn<'_>, takes_ids: bool, out: &mut Vec<u8>) {
    // Gemini 2 has no form for the searches that Gemini 3 shows.
    let is_taken = |json| target.quirks.profile.hosted_with_tools || !hosted::is_web_call(json);
    let mut is_first_call = true;
    for part in turn.message.parts() {
        let replay = match part {
            Part::Text { replay, .. } | Part::Thinking { replay, .. } => replay,
            Part::Call(call) => &call.replay,
            // They carry signatures too, so they go when those are refused.
            Part::Opaque { json } if turn.replays && is_taken(json) => {
                write_opaque(json, out);
                continue;
            }
            Part::Citation(_) | Part::Hosted(_) | Part::Opaque { .. } => continue,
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
                put!(out, r#"{"functionCall":{"#);
                write_call_name(takes_ids.then_some(&call.id), &call.name, out);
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
