//! OpenAI's Responses API, used statelessly: nothing is stored at the provider.

use std::sync::Arc;

use reqwest::Url;
use serde::Deserialize;
use serde_json::{Value, json};

use super::body::{arguments_object, data_url, legal_id, legal_name};
use super::codec::{Codec, Draft, Fields, Str, Target, parse, reported, strict_or_plain, text, unreadable, with_path};
use super::reply::Reply;
use crate::model::{Finish, Thinking, ToolSpec};
use crate::schema::dialect::OPENAI_STRICT;
use crate::schema::list;
use crate::{Content, Error, Message, Part, ToolCall, Usage};

pub(super) struct Responses;

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<Str<'a>>,
    delta: Option<&'a serde_json::value::RawValue>,
    output_index: Option<u64>,
    item: Option<Value>,
    response: Option<&'a serde_json::value::RawValue>,
    error: Option<serde::de::IgnoredAny>,
}

/// Without the fields that echo the request, which can be large.
#[derive(Deserialize)]
struct Outcome {
    status: Option<String>,
    output: Option<Vec<Value>>,
    #[serde(default)]
    usage: Value,
    #[serde(default)]
    incomplete_details: Value,
    error: Option<serde::de::IgnoredAny>,
}

impl Codec for Responses {
    fn url(&self, base: Url, _: &str, _: bool) -> Url {
        with_path(base, ["responses"])
    }

    fn fields(&self, draft: &Draft<'_>) -> Result<Fields, Error> {
        let (quirks, settings) = (&draft.target.quirks, draft.request.settings);
        if !settings.stop.is_empty() {
            return Err(Error::config("the Responses API has no `stop`; use `openai-chat:`"));
        }
        let format = draft.request.enforced().map(|spec| {
            let (schema, strict) = strict_or_plain(spec, Some(&OPENAI_STRICT));
            json!({"format": {"type": "json_schema", "name": spec.name(), "schema": schema, "strict": strict}})
        });
        let reasoning = settings.thinking.map(|thinking| {
            Fields::default()
                .set("effort", thinking.effort())
                .set("summary", (thinking != Thinking::Off).then_some("auto"))
        });
        let samples = quirks.takes_sampling(settings);
        Ok(Fields::default()
            .set("model", &*draft.target.model)
            .set("stream", draft.is_streamed().then_some(true))
            .set("store", false)
            .set("include", (quirks.is_reasoner || reasoning.is_some()).then(|| json!(["reasoning.encrypted_content"])))
            .set("instructions", Some(&*draft.instructions).filter(|text| !text.is_empty()))
            .set("temperature", settings.temperature.filter(|_| samples))
            .set("top_p", settings.top_p.filter(|_| samples))
            .set("max_output_tokens", settings.max_tokens)
            .set("reasoning", reasoning)
            .set("text", format)
            .set("tool_choice", draft.forces.then_some("required"))
            .set("parallel_tool_calls", settings.parallel_tool_calls.filter(|_| draft.has_tools())))
    }

    fn tool(&self, target: &Target, tool: &ToolSpec) -> Arc<str> {
        let strict = target.quirks.strict_tools.then_some(&OPENAI_STRICT);
        tool.encoded(if strict.is_some() { "responses strict" } else { "responses" }, |tool| {
            let (schema, strict) = strict_or_plain(tool, strict);
            json!({"type": "function", "name": tool.name(), "description": tool.description(), "parameters": schema, "strict": strict})
        })
    }

    fn open_messages(&self, _: &Draft<'_>, out: &mut Vec<u8>) {
        put!(out, r#""input":["#);
    }

    fn message(&self, target: &Target, message: &Message, out: &mut Vec<u8>) -> Result<(), Error> {
        match message {
            Message::User { content } => {
                put!(out, r#"{"role":"user","content":"#, content.iter().map(piece).collect::<Value>(), "},")
            }
            Message::Correction { text } => put!(out, r#"{"role":"user","content":"#, text, "},"),
            Message::Tool { results } => {
                for result in results {
                    put!(out, r#"{"type":"function_call_output","call_id":"#, legal_id(&result.id, false));
                    put!(out, r#","output":"#, result.content, "},");
                }
            }
            Message::Assistant { .. } => write_turn(target.parts(message), out),
        }
        Ok(())
    }

    fn body(&self, json: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
        let outcome: Outcome = parse(json)?;
        if outcome.output.is_none() && outcome.error.is_none() {
            return Err(unreadable(json, &"it has no output"));
        }
        read_outcome(outcome, json, reply)
    }

    fn event(&self, json: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
        if json == "[DONE]" {
            return Ok(());
        }
        let event: Event<'_> = parse(json)?;
        let delta = || super::codec::arguments_text(event.delta);
        match (text(&event.kind).trim_start_matches("response."), &event.item, event.response) {
            ("output_text.delta", ..) => reply.text(&delta()),
            ("reasoning_summary_text.delta" | "reasoning_text.delta" | "reasoning.delta", ..) => {
                reply.thinking(&delta())
            }
            ("function_call_arguments.delta", ..) => reply.arguments(event.output_index, &delta()),
            ("output_item.added", Some(item), _) if item["type"] == "function_call" => {
                reply.open_call(event.output_index.unwrap_or(0), string(&item["call_id"]), string(&item["name"]));
            }
            ("output_item.done", Some(item), _) => read_item(item, reply),
            ("completed" | "incomplete" | "failed" | "done", _, Some(outcome)) => {
                read_outcome(parse(outcome.get())?, json, reply)?
            }
            (kind, ..) if kind == "error" || event.error.is_some() => return Err(reported(json)),
            _ => {}
        }
        Ok(())
    }
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn piece(content: &Content) -> Value {
    match content {
        Content::Text(text) => json!({"type": "input_text", "text": text}),
        Content::Image(image) => json!({"type": "input_image", "image_url": data_url(image), "detail": "auto"}),
        Content::Document(file) => {
            json!({"type": "input_file", "filename": "document.pdf", "file_data": data_url(file)})
        }
    }
}

fn write_turn((parts, is_own): (&[Part], bool), out: &mut Vec<u8>) {
    // A reasoning item is refused without the item that followed it.
    let end = parts.iter().rposition(|part| part.as_thinking().is_none()).map_or(0, |last| last + 1);
    let stored =
        |replay: &Option<String>| replay.as_deref().filter(|_| is_own).and_then(|json| json.parse::<Value>().ok());
    for part in &parts[..end] {
        match part {
            Part::Thinking { replay, .. } => stored(replay).into_iter().for_each(|item| put!(out, item, ",")),
            Part::Text { text, replay } => match stored(replay).filter(|item| item["id"].is_string()) {
                Some(mut item) => {
                    item["content"] = json!([{"type": "output_text", "text": text, "annotations": []}]);
                    put!(out, item, ",");
                }
                None => put!(out, r#"{"role":"assistant","content":"#, text, "},"),
            },
            Part::Call(call) => {
                put!(
                    out,
                    r#"{"type":"function_call","call_id":"#,
                    legal_id(&call.id, false),
                    r#","name":"#,
                    legal_name(&call.name)
                );
                if let Some(id) = call.replay.as_ref().filter(|_| is_own) {
                    put!(out, r#","id":"#, id);
                }
                put!(out, r#","arguments":"#, arguments_object(&call.arguments).get(), "},");
            }
        }
    }
}

fn read_outcome(outcome: Outcome, json: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
    let finish = match (outcome.status.as_deref(), string(&outcome.incomplete_details["reason"])) {
        (Some("failed" | "cancelled" | "queued" | "in_progress"), _) => return Err(reported(json)),
        _ if outcome.error.is_some() => return Err(reported(json)),
        (_, "content_filter") => Finish::ContentFilter,
        (Some("incomplete"), _) => Finish::Length,
        _ => Finish::Stop,
    };
    reply.stop(finish);
    reply.has_ended = true;
    // Some servers leave the list empty, having streamed its items.
    if let Some(items) = outcome.output.filter(|items| items.len() > reply.final_parts.len()) {
        (reply.final_parts, reply.refusal) = Default::default();
        items.iter().for_each(|item| read_item(item, reply));
    }
    let count = |pointer| outcome.usage.pointer(pointer).and_then(Value::as_u64).unwrap_or(0);
    reply.usage = Usage {
        cached_tokens: count("/input_tokens_details/cached_tokens"),
        reasoning_tokens: count("/output_tokens_details/reasoning_tokens"),
        ..Usage::tokens(count("/input_tokens"), count("/output_tokens"))
    };
    Ok(())
}

fn read_item(item: &Value, reply: &mut Reply<'_>) {
    let joined = |list_name, key| list(item, list_name).iter().map(|piece| string(&piece[key])).collect::<String>();
    let kept =
        |keys: &[&'static str]| keys.iter().fold(Fields::default(), |kept, key| kept.set(key, item[key].clone()));
    let part = match string(&item["type"]) {
        "message" => {
            reply.refuse(&joined("content", "refusal"));
            let replay = kept(&["type", "id", "phase"]).set("role", "assistant").set("status", "completed");
            Part::Text { text: joined("content", "text"), replay: Some(Value::from(replay).to_string()) }
        }
        "reasoning" => {
            let mut replay = Value::from(kept(&["type", "id", "content", "encrypted_content"]));
            replay["summary"] = list(item, "summary").into();
            // With nothing stored at the provider, an id alone would lead nowhere.
            let is_self_contained = replay.get("encrypted_content").or(replay.get("content")).is_some();
            let text = joined("summary", "text") + &joined("content", "text");
            Part::Thinking { text, replay: is_self_contained.then(|| replay.to_string()) }
        }
        "function_call" => Part::Call(ToolCall {
            id: string(&item["call_id"]).to_owned(),
            name: string(&item["name"]).to_owned(),
            arguments: item["arguments"].as_str().map_or_else(|| item["arguments"].to_string(), str::to_owned),
            replay: item["id"].as_str().map(str::to_owned),
        }),
        _ => return,
    };
    reply.keep(part);
}
