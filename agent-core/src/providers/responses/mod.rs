//! OpenAI's Responses API, used statelessly: nothing is stored at the provider.

mod hosted;
mod read;

use std::sync::Arc;

use reqwest::Url;
use serde_json::{Value, json};

use super::codec::{Codec, Target, with_path};
use super::draft::Draft;
use super::json::{Fields, write_opaque};
use super::reply::Reply;
use super::turns::{Turn, arguments_object, data_url, file_name, legal_id, legal_name, not_taken};
use crate::model::ToolSpec;
use crate::schema::dialect::{OPENAI_STRICT, strict_or_plain};
use crate::{Content, Error, HostedTool, Message, Part};

pub(super) struct Responses;

impl Codec for Responses {
    fn url(&self, base: Url, _: &str, _: bool) -> Url {
        with_path(base, ["responses"])
    }

    fn fields(&self, draft: &Draft<'_>) -> Result<Fields, Error> {
        let (quirks, options) = (&draft.target.quirks, &draft.options);
        let format = draft.request.enforced().map(|spec| {
            let (schema, strict) = strict_or_plain(spec.schema(), Some(&OPENAI_STRICT));
            json!({"format": {"type": "json_schema", "name": spec.name(), "schema": schema, "strict": strict}})
        });
        let reasoning = Fields::default()
            .set("effort", options.effort.map(|effort| effort.name()))
            .set("summary", options.asks_for_summary.then_some("auto"));
        let instructions = Some(&*draft.instructions)
            .filter(|text| !text.is_empty() && !quirks.wants_instructions_as_message);
        let included = [
            options.asks_for_encrypted_reasoning.then_some("reasoning.encrypted_content"),
            options.runs_code.then_some("code_interpreter_call.outputs"),
        ];
        Ok(Fields::default()
            .set("model", &*draft.target.model)
            .set("stream", options.is_streamed.then_some(true))
            .set("store", false)
            .set("include", Vec::from_iter(included.into_iter().flatten()))
            .set("instructions", instructions)
            .set("temperature", options.temperature)
            .set("top_p", options.top_p)
            .set("max_output_tokens", options.max_tokens)
            .set("reasoning", reasoning)
            .set("text", format)
            .set("tool_choice", options.forces_call.then_some("required"))
            .set("parallel_tool_calls", options.parallel_calls))
    }

    fn hosted_tool(&self, _: &Draft<'_>, tool: HostedTool) -> Option<&'static str> {
        hosted::definition(tool)
    }

    fn tool(&self, draft: &Draft<'_>, tool: &ToolSpec) -> Arc<str> {
        let strict = draft.options.has_strict_tools.then_some(&OPENAI_STRICT);
        tool.encoded(if strict.is_some() { "responses strict" } else { "responses" }, |tool| {
            let (schema, strict) = strict_or_plain(tool.schema(), strict);
            json!({"type": "function", "name": tool.name(), "description": tool.description(), "parameters": schema, "strict": strict})
        })
    }

    fn open_messages(&self, draft: &Draft<'_>, out: &mut Vec<u8>) {
        put!(out, r#""input":["#);
        if draft.target.quirks.wants_instructions_as_message && !draft.instructions.is_empty() {
            put!(out, r#"{"role":"developer","content":"#, draft.instructions, "},");
        }
    }

    fn message(&self, target: &Target, turn: Turn<'_>, out: &mut Vec<u8>) -> Result<(), Error> {
        match turn.message {
            Message::User { content } => {
                put!(out, r#"{"role":"user","content":"#, pieces(content, target)?, "},")
            }
            Message::Correction { text } => put!(out, r#"{"role":"user","content":"#, text, "},"),
            Message::Tool { results } => {
                for result in results {
                    put!(
                        out,
                        r#"{"type":"function_call_output","call_id":"#,
                        legal_id(&result.id, target, turn)
                    );
                    if result.attachments.is_empty() {
                        put!(out, r#","output":"#, result.content, "},");
                    } else {
                        let text = Content::Text(result.content.clone());
                        let pieces =
                            pieces([&text].into_iter().chain(&result.attachments), target)?;
                        put!(out, r#","output":"#, pieces, "},");
                    }
                }
            }
            Message::Assistant { .. } => write_reply(target, turn, out),
        }
        Ok(())
    }

    fn takes_attachments_in_results(&self) -> bool {
        true
    }

    fn body(&self, json: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
        read::body(json, reply)
    }

    fn event(&self, json: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
        read::event(json, reply)
    }
}

fn pieces<'a>(
    content: impl IntoIterator<Item = &'a Content>,
    target: &Target,
) -> Result<Value, Error> {
    content
        .into_iter()
        .map(|content| piece(content).ok_or_else(|| not_taken(target, content)))
        .collect()
}

fn piece(content: &Content) -> Option<Value> {
    let image = |url: &str| json!({"type": "input_image", "image_url": url, "detail": "auto"});
    Some(match content {
        Content::Text(text) => json!({"type": "input_text", "text": text}),
        Content::Image(file) => image(&data_url(file)),
        Content::Document(file) if file.is_recording() => return None,
        Content::Document(file) => {
            json!({"type": "input_file", "filename": file_name(file), "file_data": data_url(file)})
        }
        Content::Link(link) if !link.is_on_the_web() || link.is_recording() => return None,
        Content::Link(link) if link.is_image() => image(&link.url),
        Content::Link(link) => json!({"type": "input_file", "file_url": link.url}),
    })
}

fn write_reply(target: &Target, turn: Turn<'_>, out: &mut Vec<u8>) {
    let (parts, replays) = (turn.message.parts(), turn.replays);
    // A reasoning item is refused without the item that followed it.
    let end =
        parts.iter().rposition(|part| part.as_thinking().is_none()).map_or(0, |last| last + 1);
    let stored = |replay: &Option<String>| {
        replay.as_deref().filter(|_| replays).and_then(|json| json.parse::<Value>().ok())
    };
    for part in &parts[..end] {
        match part {
            // A conversation that began on Azure's Chat Completions holds other data here.
            Part::Thinking { replay, .. } => {
                stored(replay)
                    .into_iter()
                    .filter(|item| item["type"] == "reasoning")
                    .for_each(|item| put!(out, item, ","));
            }
            // A hosted tool's item is refused without the reasoning before it.
            Part::Opaque { json } if replays => write_opaque(json, out),
            Part::Citation(_) | Part::Hosted(_) | Part::Opaque { .. } => {}
            Part::Text { text, replay } => {
                match stored(replay).filter(|item| item["id"].is_string()) {
                    Some(mut item) => {
                        item["content"] =
                            json!([{"type": "output_text", "text": text, "annotations": []}]);
                        put!(out, item, ",");
                    }
                    None => put!(out, r#"{"role":"assistant","content":"#, text, "},"),
                }
            }
            Part::Call(call) => {
                put!(
                    out,
                    r#"{"type":"function_call","call_id":"#,
                    legal_id(&call.id, target, turn),
                    r#","name":"#,
                    legal_name(&call.name)
                );
                if let Some(id) = call.replay.as_ref().filter(|id| replays && !id.starts_with('{'))
                {
                    put!(out, r#","id":"#, id);
                }
                put!(out, r#","arguments":"#, arguments_object(&call.arguments).get(), "},");
            }
        }
    }
}
