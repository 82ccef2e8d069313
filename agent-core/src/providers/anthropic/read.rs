//! Reads the replies of the Messages API.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{REDACTED, hosted};
use crate::model::Finish;
use crate::providers::errors::{broken_off, reported};
use crate::providers::json::{Str, parse, text, unreadable};
use crate::providers::reply::Reply;
use crate::{Error, Part};

/// A whole message, or an event of a stream.
#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<Str<'a>>,
    content: Option<Vec<&'a RawValue>>,
    stop_reason: Option<Str<'a>>,
    usage: Option<Counts>,
    model: Option<&'a RawValue>,
    container: Option<Value>,
    index: Option<u64>,
    message: Option<&'a RawValue>,
    content_block: Option<&'a RawValue>,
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
    citation: Option<Value>,
    citations: Option<Vec<Value>>,
    container: Option<Value>,
    stop_reason: Option<Str<'a>>,
}

#[derive(Deserialize)]
struct Counts {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    #[serde(default)]
    output_tokens_details: Value,
    #[serde(default)]
    cache_creation: Value,
    #[serde(default)]
    server_tool_use: Value,
    #[serde(default)]
    speed: Value,
}

pub(super) fn body(json: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
    let message: Envelope<'_> = parse(json)?;
    match (&message.content, &message.error) {
        (_, Some(_)) => Err(reported(json)),
        (None, _) => Err(unreadable(json, &"it has no content")),
        _ => read_message(&message, reply),
    }
}

pub(super) fn event(json: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
    if json == "[DONE]" {
        return Ok(());
    }
    let event: Envelope<'_> = parse(json)?;
    match (text(&event.kind), event.message, &event.content_block, &event.delta) {
        (kind, ..) if kind == "error" || event.error.is_some() => return Err(reported(json)),
        ("message_start", Some(message), ..) => read_message(&parse(message.get())?, reply)?,
        ("content_block_start", _, Some(block), _) => {
            read_block(block, event.index.unwrap_or(0), reply)?
        }
        ("content_block_delta", _, _, Some(delta)) => {
            read_words(delta, reply);
            if let Some(source) = &delta.citation {
                reply.size += source.to_string().len();
                reply.early_sources.push(source.clone());
            }
            let json = text(&delta.partial_json);
            if let Some(Part::Opaque { .. }) = reply.parts.last() {
                reply.opaque_input += json;
                reply.size += json.len();
            } else if !json.is_empty() {
                reply.arguments(event.index, json);
            }
        }
        ("content_block_stop", ..) => {
            complete_opaque_block(reply)?;
            std::mem::take(&mut reply.early_sources).iter().for_each(|source| reply.cite(source));
        }
        ("message_delta", _, _, Some(delta)) => {
            read_container(delta.container.as_ref(), reply);
            read_usage(event.usage.as_ref(), reply);
            read_stop(text(&delta.stop_reason), reply)?;
        }
        ("message_stop", ..) => reply.has_ended = true,
        _ => {}
    }
    Ok(())
}

fn read_message(message: &Envelope<'_>, reply: &mut Reply<'_>) -> Result<(), Error> {
    for (index, block) in (0..).zip(message.content.iter().flatten()) {
        read_block(block, index, reply)?;
        complete_opaque_block(reply)?;
    }
    read_container(message.container.as_ref(), reply);
    reply.billing.served_by(message.model, None);
    read_usage(message.usage.as_ref(), reply);
    read_stop(text(&message.stop_reason), reply)
}

fn read_block(json: &RawValue, index: u64, reply: &mut Reply<'_>) -> Result<(), Error> {
    #[derive(Deserialize)]
    struct Kind<'a> {
        #[serde(borrow, rename = "type")]
        kind: Option<Str<'a>>,
    }

    // Other blocks may give the same fields other types.
    if !matches!(
        text(&parse::<Kind<'_>>(json.get())?.kind),
        "text" | "thinking" | "redacted_thinking" | "tool_use"
    ) {
        reply.open(Part::Opaque { json: json.get().to_owned() });
        return Ok(());
    }
    let block = &parse::<Block<'_>>(json.get())?;
    match text(&block.kind) {
        "text" => {
            reply.text(text(&block.text));
            block.citations.iter().flatten().for_each(|source| reply.cite(source));
        }
        "thinking" => {
            reply.open(Part::thinking(""));
            read_words(block, reply);
        }
        "redacted_thinking" => {
            reply.open(Part::thinking(""));
            reply.sign(&format!("{REDACTED}{}", text(&block.data)));
        }
        _ => {
            reply.open_call(index, text(&block.id), text(&block.name));
            // A stream opens the block with an empty object, and then sends the real one.
            reply.arguments(
                None,
                block.input.map(RawValue::get).filter(|input| *input != "{}").unwrap_or_default(),
            );
        }
    }
    Ok(())
}

fn complete_opaque_block(reply: &mut Reply<'_>) -> Result<(), Error> {
    let input = std::mem::take(&mut reply.opaque_input);
    let Some(Part::Opaque { json }) = reply.parts.last_mut() else { return Ok(()) };
    if !input.is_empty() {
        // The token limit has cut the call off. The reason and the counts are still to come.
        let Ok(input) = input.parse::<Value>() else {
            reply.parts.pop();
            return Ok(());
        };
        let mut block: serde_json::Map<String, Value> = parse(json)?;
        block.insert("input".into(), input);
        *json = Value::from(block).to_string();
    }
    if let Some(step) = json.parse().ok().as_ref().and_then(hosted::step) {
        reply.hosted(step);
    }
    Ok(())
}

fn read_container(container: Option<&Value>, reply: &mut Reply<'_>) {
    if let Some(id) = container.and_then(|container| container["id"].as_str()) {
        reply.open(hosted::container_part(id));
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
    reply.fresh_tokens = counts.input_tokens.unwrap_or(reply.fresh_tokens);
    usage.cache_write_tokens =
        counts.cache_creation_input_tokens.unwrap_or(usage.cache_write_tokens);
    usage.cached_tokens = counts.cache_read_input_tokens.unwrap_or(usage.cached_tokens);
    usage.input_tokens = reply
        .fresh_tokens
        .saturating_add(usage.cache_write_tokens)
        .saturating_add(usage.cached_tokens);
    usage.output_tokens = counts.output_tokens.unwrap_or(usage.output_tokens);
    usage.reasoning_tokens =
        counts.output_tokens_details["thinking_tokens"].as_u64().unwrap_or(usage.reasoning_tokens);
    if let Some(searches) = counts.server_tool_use["web_search_requests"].as_u64() {
        usage.web_searches = searches.try_into().unwrap_or(u32::MAX);
    }
    if let Some(tokens) = counts.cache_creation["ephemeral_1h_input_tokens"].as_u64() {
        reply.billing.hour_cache_tokens = tokens;
    }
    if counts.speed == "fast" {
        reply.billing.service_tier = Some("fast".into());
    }
}

fn read_stop(reason: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
    // Only `message_stop` ends a stream, so this does not mark the reply as stopped.
    reply.finish = match reason {
        "max_tokens" | "model_context_window_exceeded" => Finish::Length,
        "pause_turn" => Finish::Unfinished,
        "refusal" => Finish::Refusal(String::new()),
        "schema_enforcement_failed" => {
            reply.void_all();
            Finish::Stop
        }
        "" | "end_turn" | "tool_use" | "stop_sequence" => return Ok(()),
        other => return Err(broken_off(other)),
    };
    Ok(())
}
