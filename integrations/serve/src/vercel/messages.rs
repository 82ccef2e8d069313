//! A stored reply as the `UIMessage`s that a client had made of its stream.

use serde_json::{Value, json};
use typed_agent::Content;

use super::encoder::{Chunks, file};
use crate::sse::{Encoder, Frames};
use crate::transcript::Transcript;
use crate::update::{Update, call_id};

pub(super) fn of(transcript: Transcript) -> Vec<Value> {
    let mut messages = Vec::new();
    let mut chunks = Chunks::new(transcript.id.clone());
    let mut frames = Frames::default();
    for scoped in transcript.updates {
        if let Update::Message { id, is_user, content } = &scoped.update {
            let role = if *is_user { "user" } else { "assistant" };
            messages.push(json!({"id": id, "role": role, "parts": content.iter().map(part).collect::<Value>()}));
        }
        chunks.encode(scoped, &mut frames);
    }
    let mut parts = Vec::new();
    frames.events().for_each(|chunk| apply(chunk, &mut parts));
    if parts.iter().any(|part| part["type"] != "step-start") {
        messages.push(json!({"id": transcript.id, "role": "assistant", "parts": parts}));
    }
    messages
}

fn part(content: &Content) -> Value {
    file(content).unwrap_or_else(|| json!({"type": "text", "text": content.to_text()}))
}

fn apply(chunk: Value, parts: &mut Vec<Value>) {
    let kind = chunk["type"].as_str().unwrap_or_default();
    match kind.split_once('-').unwrap_or((kind, "")) {
        ("start", "step") => parts.push(json!({"type": "step-start"})),
        ("reset", "step") => {
            let start = parts.iter().rposition(|part| part["type"] == "step-start");
            parts.truncate(start.map_or(0, |start| start + 1));
        }
        (block @ ("text" | "reasoning"), "start") => {
            parts.push(json!({"type": block, "text": "", "state": "done"}));
        }
        (block @ ("text" | "reasoning"), "delta") => {
            let open = parts.iter_mut().rfind(|part| part["type"] == block);
            if let Some(Value::String(text)) = open.map(|part| &mut part["text"]) {
                *text += chunk["delta"].as_str().unwrap_or_default();
            }
        }
        ("tool", change) => apply_to_tool(change, &chunk, parts),
        ("data", _) if chunk["transient"] == true => {}
        ("data" | "file" | "source", _) => {
            let is_same = |part: &&mut Value| {
                chunk["id"].is_string() && part["id"] == chunk["id"] && part["type"] == kind
            };
            match parts.iter_mut().find(is_same) {
                Some(part) => *part = chunk,
                None => parts.push(chunk),
            }
        }
        _ => {}
    }
}

fn apply_to_tool(change: &str, chunk: &Value, parts: &mut Vec<Value>) {
    let id = chunk.get("approvalId").unwrap_or(&chunk["toolCallId"]).as_str().unwrap_or_default();
    let at = parts.iter().rposition(|part| part["toolCallId"] == call_id(id)).or_else(|| {
        let kind = format!("tool-{}", chunk["toolName"].as_str()?);
        parts.push(json!({"type": kind, "toolCallId": id, "input": {}, "providerExecuted": true}));
        Some(parts.len() - 1)
    });
    let Some(part) = at.map(|at| &mut parts[at]) else { return };
    for key in ["input", "output", "errorText", "toolMetadata"] {
        if let Some(value) = chunk.get(key) {
            part[key] = value.clone();
        }
    }
    part["state"] = match change {
        "approval-request" => "approval-requested",
        "approval-response" => "approval-responded",
        "input-start" | "input-delta" => "input-streaming",
        state => state,
    }
    .into();
    match change {
        "approval-request" => {
            part["approval"] = json!({"id": id});
            if let Some(descriptor) = chunk.get("approvalDescriptor") {
                part["approval"]["descriptor"] = descriptor.clone();
                part["approval"]["requestReason"] = chunk["reason"].clone();
            }
        }
        "approval-response" => {
            part["approval"] = json!({"id": id, "approved": true, "isAutomatic": true})
        }
        "output-denied" => part["approval"] = json!({"id": id, "approved": false}),
        "output-available" if part.get("approval").is_some() => {
            part["approval"]["approved"] = true.into()
        }
        _ => drop(part.as_object_mut().and_then(|part| part.remove("approval"))),
    }
}
