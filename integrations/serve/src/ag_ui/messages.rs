//! The messages that a client has made of the events so far.
//!
//! AG-UI can withdraw a message only with a snapshot of all the others.

use serde_json::{Value, json};
use typed_agent::Content;

use crate::attachment;

pub(super) struct Messages(pub Vec<Value>);

impl Messages {
    pub fn add(&mut self, mut message: Value, sub_agent: Option<&str>) {
        if let Some(sub_agent) = sub_agent {
            message["subagentRunId"] = sub_agent.into();
        }
        self.0.push(message);
    }

    pub fn find(&mut self, id: &str) -> Option<&mut Value> {
        self.0.iter_mut().rfind(|message| message["id"] == id)
    }

    pub fn append(&mut self, id: &str, more: &str) {
        match self.find(id).map(|message| &mut message["content"]) {
            Some(Value::String(text)) => *text += more,
            Some(content) => *content = more.into(),
            None => {}
        }
    }

    pub fn add_call(&mut self, message: &str, id: &str, name: &str) {
        let call =
            json!({"id": id, "type": "function", "function": {"name": name, "arguments": ""}});
        match self.find(message).map(|message| &mut message["toolCalls"]) {
            Some(Value::Array(calls)) => calls.push(call),
            Some(calls) => *calls = json!([call]),
            None => {}
        }
    }

    /// The arguments of a call, as the client has them.
    pub fn arguments(&mut self, id: &str) -> Option<&mut String> {
        let lists = self
            .0
            .iter_mut()
            .rev()
            .filter_map(|message| message.get_mut("toolCalls")?.as_array_mut());
        match lists.flatten().find(|call| call["id"] == id)?.pointer_mut("/function/arguments")? {
            Value::String(arguments) => Some(arguments),
            _ => None,
        }
    }

    /// Says whether there was such a message.
    pub fn remove(&mut self, id: &str) -> bool {
        let at = self.0.iter().rposition(|message| message["id"] == id);
        at.map(|at| self.0.remove(at)).is_some()
    }

    /// A client keeps its activities through a snapshot that has none.
    pub fn snapshot(&self) -> Value {
        let messages: Vec<_> =
            self.0.iter().filter(|message| message["role"] != "activity").collect();
        json!({"type": "MESSAGES_SNAPSHOT", "messages": messages})
    }
}

pub(super) fn of_client(id: &str, is_user: bool, pieces: &[Content]) -> Value {
    json!({"id": id, "role": if is_user { "user" } else { "assistant" }, "content": content(pieces)})
}

/// Text alone as a string, and anything else as a list of parts.
pub(super) fn content(pieces: &[Content]) -> Value {
    let part = |piece: &Content| match attachment::media(piece) {
        Some(media) => json!({
            "type": if matches!(piece, Content::Image(_)) { "image" } else { "document" },
            "source": {"type": "data", "value": media.base64, "mimeType": media.media_type},
        }),
        None => json!({"type": "text", "text": piece.to_text()}),
    };
    match pieces {
        [Content::Text(text)] => text.as_str().into(),
        _ => pieces.iter().map(part).collect(),
    }
}
