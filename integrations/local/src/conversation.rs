//! Puts a request in the form that chat templates take.

use serde_json::{Value, json};
use typed_agent::model::Request;
use typed_agent::{Content, Message, ToolCall, ToolResult};

use crate::text::Conversation;

/// `None` if the user has attached something.
pub(crate) fn conversation(request: Request<'_>) -> Option<Conversation> {
    let mut messages = Vec::new();
    if !request.instructions().is_empty() {
        messages.push(json!({"role": "system", "content": request.instructions()}));
    }
    for message in request.messages() {
        match message {
            Message::User { content }
                if !content.iter().all(|piece| matches!(piece, Content::Text(_))) =>
            {
                return None;
            }
            Message::Assistant { .. } => {
                let mut reply = json!({"role": "assistant", "content": message.text()});
                if message.calls().next().is_some() {
                    reply["tool_calls"] = message.calls().map(call).collect();
                }
                messages.push(reply);
            }
            Message::Tool { results } => messages.extend(results.iter().map(result)),
            _ => messages.push(json!({"role": "user", "content": message.text()})),
        }
    }
    let tools = request.tools().iter().map(|tool| {
        let function = json!({"name": tool.name(), "description": tool.description(), "parameters": tool.schema()});
        json!({"type": "function", "function": function})
    });
    Some(Conversation { messages, tools: tools.collect() })
}

/// The user's text, if it is all of the conversation and no layer has added to it.
pub(crate) fn only_message(request: Request<'_>) -> Option<&str> {
    let [Message::User { content }] = request.messages() else { return None };
    let [Content::Text(text)] = &content[..] else { return None };
    Some(text)
}

fn call(call: &ToolCall) -> Value {
    let arguments =
        call.arguments.parse().ok().filter(Value::is_object).unwrap_or_else(|| json!({}));
    json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}})
}

fn result(result: &ToolResult) -> Value {
    let mut content = result.content.clone();
    for attachment in &result.attachments {
        content.extend(["\n\n", &attachment.to_text()]);
    }
    json!({"role": "tool", "tool_call_id": result.id, "name": result.name, "content": content})
}
