//! Google's generateContent API.

use std::sync::Arc;

use reqwest::Url;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::body::{arguments_object, close, legal_name};
use super::codec::{Codec, Draft, Fields, Str, Target, parse, reported, text, unreadable, versioned, with_path};
use super::reply::Reply;
use crate::model::{Finish, Thinking, ToolSpec};
use crate::schema::dialect::GEMINI;
use crate::{Content, Error, ErrorKind, Message, Part, Usage};

/// The documented stand-in for a call that Gemini did not sign: `skip_thought_signature_validator` in base64.
const NO_SIGNATURE: &str = "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I=";

pub(super) struct Gemini;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Generated<'a> {
    #[serde(borrow)]
    candidates: Option<Vec<Candidate<'a>>>,
    prompt_feedback: Option<Value>,
    usage_metadata: Option<Counts>,
    error: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Candidate<'a> {
    #[serde(borrow)]
    content: Option<Turn<'a>>,
    finish_reason: Option<Str<'a>>,
}

#[derive(Deserialize)]
struct Turn<'a> {
    #[serde(borrow)]
    parts: Option<Vec<Piece<'a>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Piece<'a> {
    #[serde(borrow)]
    text: Option<Str<'a>>,
    thought: Option<bool>,
    thought_signature: Option<Str<'a>>,
    function_call: Option<Call<'a>>,
}

#[derive(Deserialize)]
struct Call<'a> {
    #[serde(borrow)]
    id: Option<Str<'a>>,
    name: Option<Str<'a>>,
    args: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Counts {
    prompt_token_count: Option<u64>,
    candidates_token_count: Option<u64>,
    thoughts_token_count: Option<u64>,
    cached_content_token_count: Option<u64>,
}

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
        let settings = draft.request.settings;
        let thinking = settings.thinking.map(|level| match level {
            _ if draft.target.quirks.takes_thinking_budget => {
                json!({"includeThoughts": level != Thinking::Off, "thinkingBudget": level.budget()})
            }
            Thinking::Off => json!({"thinkingLevel": "MINIMAL"}),
            _ => json!({"includeThoughts": true, "thinkingLevel": level.effort().to_uppercase()}),
        });
        let schema = draft.request.schema().map(|schema| GEMINI.rewrite(schema));
        let generation = Fields::default()
            .set("temperature", settings.temperature)
            .set("topP", settings.top_p)
            .set("maxOutputTokens", settings.max_tokens)
            .set("seed", settings.seed)
            .set("stopSequences", settings.stop.clone())
            .set("thinkingConfig", thinking)
            .set("responseMimeType", schema.is_some().then_some("application/json"))
            .set("responseJsonSchema", schema);
        Ok(Fields::default()
            .set(
                "systemInstruction",
                (!draft.instructions.is_empty()).then(|| json!({"parts": [{"text": draft.instructions}]})),
            )
            .set("generationConfig", generation)
            .set("toolConfig", draft.forces.then(|| json!({"functionCallingConfig": {"mode": "ANY"}}))))
    }

    fn around_tools(&self) -> [&'static str; 2] {
        [r#""tools":[{"functionDeclarations":["#, "]}]"]
    }

    fn tool(&self, _: &Target, tool: &ToolSpec) -> Arc<str> {
        tool.encoded("gemini", |tool| {
            json!({"name": tool.name(), "description": tool.description(), "parametersJsonSchema": GEMINI.rewrite(tool.schema())})
        })
    }

    fn open_messages(&self, _: &Draft<'_>, out: &mut Vec<u8>) {
        put!(out, r#""contents":["#);
    }

    fn message(&self, target: &Target, message: &Message, out: &mut Vec<u8>) -> Result<(), Error> {
        let start = out.len();
        let role = if matches!(message, Message::Assistant { .. }) { "model" } else { "user" };
        put!(out, r#"{"role":"#, role, r#","parts":["#);
        let first_part = out.len();
        match message {
            Message::User { content } => content.iter().for_each(|piece| match piece {
                Content::Text(text) => put!(out, r#"{"text":"#, text, "},"),
                Content::Image(media) | Content::Document(media) => {
                    put!(out, r#"{"inlineData":{"mimeType":"#, media.media_type, r#","data":"#, media.base64, "}},");
                }
            }),
            Message::Correction { text } => put!(out, r#"{"text":"#, text, "},"),
            Message::Tool { results } => {
                // As text, since Gemini would follow a `$ref` key in a structured result.
                for result in results {
                    let key = if result.is_error { "error" } else { "output" };
                    put!(out, r#"{"functionResponse":{"id":"#, result.id, r#","name":"#, legal_name(&result.name));
                    put!(out, r#","response":{"#, key, ":", result.content, "}}},");
                }
            }
            Message::Assistant { .. } => write_parts(target.parts(message), out),
        }
        if out.len() == first_part {
            out.truncate(start)
        } else {
            close(out, "]},")
        }
        Ok(())
    }

    fn body(&self, json: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
        self.event(json, reply)?;
        let is_empty = !reply.has_stopped && reply.parts.is_empty() && reply.usage.is_zero();
        if is_empty { Err(unreadable(json, &"it has no candidates")) } else { Ok(()) }
    }

    fn event(&self, json: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
        let generated: Generated<'_> = parse(json)?;
        if generated.error.is_some() {
            return Err(reported(json));
        }
        if let Some(counts) = generated.usage_metadata.filter(|counts| counts.prompt_token_count.is_some()) {
            let reasoning_tokens = counts.thoughts_token_count.unwrap_or(0);
            let output = counts.candidates_token_count.unwrap_or(0).saturating_add(reasoning_tokens);
            let cached_tokens = counts.cached_content_token_count.unwrap_or(0);
            reply.usage = Usage {
                cached_tokens,
                reasoning_tokens,
                ..Usage::tokens(counts.prompt_token_count.unwrap_or(0), output)
            };
        }
        if generated.prompt_feedback.is_some_and(|feedback| feedback["blockReason"].is_string()) {
            reply.stop(Finish::ContentFilter);
        }
        let Some(candidate) = generated.candidates.as_deref().and_then(<[_]>::first) else { return Ok(()) };
        candidate
            .content
            .iter()
            .flat_map(|turn| turn.parts.iter().flatten())
            .for_each(|piece| read_piece(piece, reply));
        match text(&candidate.finish_reason) {
            "" | "FINISH_REASON_UNSPECIFIED" => {}
            "MAX_TOKENS" => reply.stop(Finish::Length),
            "SAFETY"
            | "RECITATION"
            | "BLOCKLIST"
            | "PROHIBITED_CONTENT"
            | "SPII"
            | "MODEL_ARMOR"
            | "IMAGE_SAFETY"
            | "IMAGE_PROHIBITED_CONTENT"
            | "IMAGE_RECITATION" => reply.stop(Finish::ContentFilter),
            reason @ ("OTHER" | "LANGUAGE" | "MISSING_THOUGHT_SIGNATURE") => {
                return Err(Error::new(ErrorKind::Provider, format!("the server broke off the reply ({reason})")));
            }
            // What came before the lost call is no answer. The run asks again after an empty reply.
            "MALFORMED_FUNCTION_CALL" | "UNEXPECTED_TOOL_CALL" | "TOO_MANY_TOOL_CALLS" => {
                reply.void_text();
                reply.stop(Finish::Stop);
            }
            _ => reply.stop(Finish::Stop),
        }
        Ok(())
    }
}

fn write_parts((parts, is_own): (&[Part], bool), out: &mut Vec<u8>) {
    let mut is_first_call = true;
    for part in parts {
        let (Part::Text { replay, .. } | Part::Thinking { replay, .. } | Part::Call(crate::ToolCall { replay, .. })) =
            part;
        let mut signature = replay.as_deref().filter(|_| is_own);
        match part {
            Part::Text { text, .. } if !text.is_empty() || signature.is_some() => put!(out, r#"{"text":"#, text),
            Part::Thinking { text, .. } if signature.is_some() => put!(out, r#"{"thought":true,"text":"#, text),
            Part::Call(call) => {
                put!(out, r#"{"functionCall":{"id":"#, call.id, r#","name":"#, legal_name(&call.name));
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

fn read_piece(piece: &Piece<'_>, reply: &mut Reply<'_>) {
    let (words, signature) = (text(&piece.text), text(&piece.thought_signature));
    let is_thought = piece.thought == Some(true);
    match &piece.function_call {
        Some(call) => reply.whole_call(text(&call.id), text(&call.name), call.args.map_or("", RawValue::get)),
        // A signature stays on the part that carried it, so a signed part is joined to no other.
        None if !signature.is_empty() && is_thought => reply.open(Part::Thinking { text: String::new(), replay: None }),
        None if !signature.is_empty() => reply.open(Part::text("")),
        None => {}
    }
    if is_thought {
        reply.thinking(words)
    } else {
        reply.text(words)
    }
    reply.sign(signature);
}
