//! A request as a cassette keeps it: all that can change the reply, and no key.

use serde_json::{Value, json};

use crate::model::{Answer, Request, Settings, ToolSpec};
use crate::testing::secrets::{without_secrets, without_signatures};

pub(super) fn describe(request: Request<'_>) -> Value {
    let mut messages = json!(without_signatures(request.messages()));
    for message in messages.as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
        // These are bookkeeping, which no model is sent.
        message.retain(|field, _| !matches!(field.as_str(), "model" | "usage"));
    }
    shorten_attachments(&mut messages);

    without_blanks(json!({
        // A line each, so that a diff shows which one changed.
        "instructions": request.instructions().split_inclusive('\n').collect::<Vec<_>>(),
        "tools": request.tools().iter().map(|spec| tool(spec)).collect::<Vec<_>>(),
        "answer": answer(request.answer()),
        "settings": settings(&without_secrets(request.settings())),
        "messages": messages,
    }))
}

fn tool(spec: &ToolSpec) -> Value {
    json!({"name": spec.name(), "description": spec.description(), "schema": spec.schema()})
}

fn answer(answer: Answer<'_>) -> Value {
    match answer {
        Answer::Text => json!("text"),
        Answer::Call => json!("call"),
        Answer::Required(tools) => json!({"required": tools}),
        Answer::Enforced(spec) => json!({"enforced": tool(spec)}),
        Answer::Described(spec) => json!({"described": tool(spec)}),
    }
}

fn settings(settings: &Settings) -> Value {
    // With every field named, a new setting cannot be forgotten here.
    let Settings {
        temperature,
        top_p,
        max_tokens,
        seed,
        stop,
        thinking,
        parallel_tool_calls,
        hosted_tools,
        extra_body,
    } = settings;
    without_blanks(json!({
        "temperature": temperature,
        "top_p": top_p,
        "max_tokens": max_tokens,
        "seed": seed,
        "stop": stop,
        "thinking": thinking.map(|level| format!("{level:?}")),
        "parallel_tool_calls": parallel_tool_calls,
        "hosted_tools": hosted_tools,
        "extra_body": extra_body,
    }))
}

/// What is unset stays out, so that a recording outlives the arrival of new settings.
fn without_blanks(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| ![json!(null), json!([]), json!({})].contains(value));
    }
    object
}

fn shorten_attachments(value: &mut Value) {
    if let Some(Value::String(base64)) = value.get_mut("base64") {
        *base64 = fingerprint(base64);
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(shorten_attachments),
        Value::Object(fields) => fields.values_mut().for_each(shorten_attachments),
        _ => {}
    }
}

/// Stands for an attachment. It is FNV-1a, since the standard library's hash may change.
fn fingerprint(base64: &str) -> String {
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!(
        "[{} characters, hash {:016x}]",
        base64.len(),
        base64.bytes().fold(0xcbf2_9ce4_8422_2325, step)
    )
}
