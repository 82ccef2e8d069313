//! Replies of Bedrock's Converse API, whole and as binary streams.

use serde_json::{Value, json};

use crate::server::{Reply, Seen};

/// The content type of a stream.
pub const STREAM: &str = "application/vnd.amazon.eventstream";

/// One frame of a stream, with a header that says what it is.
pub fn frame(header: &str, name: &str, payload: &Value) -> Vec<u8> {
    let length = |bytes: usize| u32::try_from(bytes).unwrap().to_be_bytes();
    // A time comes first, which a reader must step over.
    let mut headers = [&b"\x05:date\x08"[..], &[0; 8]].concat();
    headers.extend([&length(header.len())[3..], header.as_bytes()].concat());
    headers.extend([&[7], &length(name.len())[2..], name.as_bytes()].concat());
    let payload = payload.to_string();
    let mut frame = [length(16 + headers.len() + payload.len()), length(headers.len())].concat();
    frame.extend(crc32fast::hash(&frame).to_be_bytes());
    frame.extend([&headers, payload.as_bytes()].concat());
    frame.extend(crc32fast::hash(&frame).to_be_bytes());
    frame
}

fn usage() -> Value {
    json!({"inputTokens": 10, "outputTokens": 7, "cacheReadInputTokens": 100, "cacheWriteInputTokens": 20})
}

/// The frames of a reply with these blocks.
pub fn frames(blocks: &[Value], stop_reason: &str) -> Vec<Vec<u8>> {
    let mut events = vec![("messageStart", json!({"role": "assistant"}))];
    for (index, block) in blocks.iter().enumerate() {
        let delta =
            |delta| ("contentBlockDelta", json!({"contentBlockIndex": index, "delta": delta}));
        if let Some(call) = block.get("toolUse") {
            let start = json!({"toolUse": {"toolUseId": call["toolUseId"], "name": call["name"]}});
            events.push(("contentBlockStart", json!({"contentBlockIndex": index, "start": start})));
            let input = call["input"].to_string();
            events.extend(input.chars().map(|piece| delta(json!({"toolUse": {"input": piece}}))));
        } else if let Some(Value::Object(fields)) = block.pointer("/reasoningContent/reasoningText")
        {
            let field =
                |(name, value): (&String, &Value)| json!({"reasoningContent": {name: value}});
            events.extend(fields.iter().map(field).map(delta));
        } else {
            events.push(delta(block.clone()));
        }
        events.push(("contentBlockStop", json!({"contentBlockIndex": index})));
    }
    events.push(("messageStop", json!({"stopReason": stop_reason})));
    events.push(("metadata", json!({"usage": usage()})));
    events.iter().map(|(name, payload)| frame(":event-type", name, payload)).collect()
}

/// Replies with these blocks, streamed if the request asks for that.
pub fn stop(seen: &Seen, blocks: &[Value], reason: &str) -> Reply {
    if seen.path.ends_with("-stream") {
        return Reply::new(200, STREAM, frames(blocks, reason));
    }
    let output = json!({"message": {"role": "assistant", "content": blocks}});
    Reply::json(200, json!({"output": output, "stopReason": reason, "usage": usage()}))
}

/// The same for a reply that ends normally.
pub fn say(seen: &Seen, blocks: &[Value]) -> Reply {
    stop(seen, blocks, "end_turn")
}

/// The blocks of a signed turn with two calls of `add`.
pub fn calls() -> Vec<Value> {
    let call =
        |id, a| json!({"toolUse": {"toolUseId": id, "name": "add", "input": {"a": a, "b": 3}}});
    vec![
        json!({"reasoningContent": {"reasoningText": {"text": "é", "signature": "U0lHTkVE"}}}),
        json!({"reasoningContent": {"reasoningText": {"text": "", "signature": "Qg=="}}}),
        json!({"reasoningContent": {"redactedContent": "SElEREVO"}}),
        call("first", 2),
        call("second", 1),
    ]
}

/// Calls `add` twice, and answers once it has results.
pub fn add_then_answer(seen: &Seen) -> Reply {
    let messages = seen.body["messages"].as_array().unwrap();
    let latest = json!(messages[messages.len().saturating_sub(3)..]).to_string();
    if latest.contains("toolResult") {
        say(seen, &[json!({"text": "fünf 😀"})])
    } else {
        stop(seen, &calls(), "tool_use")
    }
}
