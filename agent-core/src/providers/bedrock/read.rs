//! Reads the replies of Converse.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::model::Finish;
use crate::providers::anthropic::REDACTED;
use crate::providers::errors::broken_off;
use crate::providers::json::{Str, arguments_text, parse, string, text, unreadable};
use crate::providers::reply::Reply;
use crate::schema::list;
use crate::{Error, Part, Usage};

/// A whole reply, or the payload of an event.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Payload<'a> {
    #[serde(borrow)]
    output: Option<Output<'a>>,
    content_block_index: Option<u64>,
    #[serde(alias = "start")]
    delta: Option<Block<'a>>,
    stop_reason: Option<Str<'a>>,
    usage: Option<Value>,
    #[serde(default)]
    service_tier: Value,
    #[serde(default)]
    trace: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event<'a> {
    #[serde(borrow, alias = "contentBlockStart")]
    content_block_delta: Option<Payload<'a>>,
    message_stop: Option<Payload<'a>>,
    metadata: Option<Payload<'a>>,
}

#[derive(Deserialize)]
struct Output<'a> {
    #[serde(borrow)]
    message: Option<Said<'a>>,
}

#[derive(Deserialize)]
struct Said<'a> {
    #[serde(borrow)]
    content: Option<Vec<Block<'a>>>,
}

/// A block, its start, or more of it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Block<'a> {
    #[serde(borrow)]
    text: Option<Str<'a>>,
    tool_use: Option<Call<'a>>,
    reasoning_content: Option<Value>,
    citations_content: Option<Value>,
    citation: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Call<'a> {
    #[serde(borrow)]
    tool_use_id: Option<Str<'a>>,
    name: Option<Str<'a>>,
    input: Option<&'a RawValue>,
    #[serde(rename = "type")]
    kind: Option<Str<'a>>,
}

pub(super) fn body(json: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
    let whole: Payload<'_> = parse(json)?;
    let output = whole.output.as_ref().ok_or_else(|| unreadable(json, &"it has no output"))?;
    let blocks = output.message.iter().flat_map(|message| message.content.iter().flatten());
    (0..).zip(blocks).for_each(|(index, block)| read_block(block, index, reply));
    read_usage(&whole, reply);
    read_stop(text(&whole.stop_reason), reply)
}

pub(super) fn event(json: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
    let event: Event<'_> = parse(json)?;
    if let Some(Payload { delta: Some(block), content_block_index, .. }) = event.content_block_delta
    {
        read_block(&block, content_block_index.unwrap_or(0), reply);
    }
    if let Some(stop) = event.message_stop {
        read_stop(text(&stop.stop_reason), reply)?;
    }
    if let Some(metadata) = event.metadata {
        read_usage(&metadata, reply);
        reply.has_ended = reply.has_stopped;
    }
    Ok(())
}

fn read_block(block: &Block<'_>, index: u64, reply: &mut Reply<'_>) {
    let is_new = reply.block.replace(index) != Some(index);
    reply.text(text(&block.text));
    if let Some(reasoning) = &block.reasoning_content {
        read_reasoning(reasoning, is_new, reply);
    }
    // A tool that Bedrock has run itself is no call for the agent.
    if let Some(call) = block.tool_use.as_ref().filter(|call| text(&call.kind) != "server_tool_use")
    {
        if call.name.is_some() {
            reply.open_call(index, text(&call.tool_use_id), text(&call.name));
        }
        reply.arguments(Some(index), &arguments_text(call.input));
    }
    if let Some(cited) = &block.citations_content {
        list(cited, "content").iter().for_each(|piece| reply.text(string(&piece["text"])));
        list(cited, "citations").iter().for_each(|source| cite(source, reply));
    }
    block.citation.iter().for_each(|source| cite(source, reply));
}

fn read_reasoning(reasoning: &Value, is_new: bool, reply: &mut Reply<'_>) {
    if is_new || !matches!(reply.parts.last(), Some(Part::Thinking { .. })) {
        reply.open(Part::thinking(""));
    }
    let words = reasoning.get("reasoningText").unwrap_or(reasoning);
    reply.thinking(string(&words["text"]));
    reply.sign(string(&words["signature"]));
    if let Some(data) = reasoning["redactedContent"].as_str() {
        if !matches!(reply.parts.last(), Some(Part::Thinking { replay: None, .. })) {
            reply.open(Part::thinking(""));
        }
        reply.sign(&format!("{REDACTED}{data}"));
    }
}

fn cite(source: &Value, reply: &mut Reply<'_>) {
    reply.cite(&json!({
        "url": source["location"]["web"]["url"],
        "title": source["title"],
        "cited_text": source["sourceContent"][0]["text"],
    }));
}

fn read_usage(payload: &Payload<'_>, reply: &mut Reply<'_>) {
    let Some(counts) = &payload.usage else { return };
    let count = |name: &str| counts[name].as_u64().unwrap_or(0);
    let cached_tokens = count("cacheReadInputTokens");
    let cache_write_tokens = count("cacheWriteInputTokens");
    let input =
        count("inputTokens").saturating_add(cached_tokens).saturating_add(cache_write_tokens);
    reply.usage =
        Usage { cached_tokens, cache_write_tokens, ..Usage::tokens(input, count("outputTokens")) };

    let billing = &mut reply.billing;
    let for_an_hour = list(counts, "cacheDetails").iter().find(|share| share["ttl"] == "1h");
    billing.hour_cache_tokens =
        for_an_hour.and_then(|share| share["inputTokens"].as_u64()).unwrap_or(0);
    billing.service_tier = payload.service_tier["type"].as_str().map(str::to_owned);
    billing.model = payload.trace["promptRouter"]["invokedModelId"].as_str().map(str::to_owned);
}

fn read_stop(reason: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
    let finish = match reason {
        "end_turn" | "tool_use" | "stop_sequence" => Finish::Stop,
        "max_tokens" | "model_context_window_exceeded" => Finish::Length,
        "guardrail_intervened" | "content_filtered" => Finish::ContentFilter,
        "malformed_model_output" | "malformed_tool_use" => {
            reply.void_all();
            Finish::Stop
        }
        other => return Err(broken_off(other)),
    };
    reply.stop(finish);
    Ok(())
}
