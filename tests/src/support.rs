//! Small helpers for more than one test target.

use serde_json::{Value, json};
use typed_agent::{Error, Event, Message, RunStream, tool};

use crate::server::Reply;

/// Adds two numbers.
#[tool]
pub async fn add(a: i64, b: i64) -> i64 {
    a + b
}

/// The text of every tool result.
pub fn results(messages: &[Message]) -> Vec<&str> {
    messages.iter().flat_map(Message::results).map(|result| &*result.content).collect()
}

/// Panics unless `text` has each of these.
#[track_caller]
pub fn assert_mentions(text: impl ToString, words: &[&str]) {
    let text = text.to_string();
    for word in words {
        assert!(text.contains(word), "no `{word}` in: {text}");
    }
}

/// Every event of a run, or its error.
pub async fn events<O: 'static>(mut stream: RunStream<O>) -> Result<Vec<Event<O>>, Error> {
    let mut events = Vec::new();
    while let Some(event) = stream.next().await {
        events.push(event?);
    }
    Ok(events)
}

/// What a screen shows of the answer after these events.
pub fn streamed_text<O>(events: &[Event<O>]) -> String {
    let mut shown = String::new();
    for event in events {
        match event {
            Event::Text(more) | Event::Output(more) => shown += more,
            Event::Retry(_) => shown.clear(),
            _ => {}
        }
    }
    shown
}

/// A whole Chat Completions reply with this message.
pub fn chat_reply(message: Value) -> Reply {
    Reply::json(200, json!({"choices": [{"message": message, "finish_reason": "stop"}]}))
}

/// A whole Chat Completions reply with this text.
pub fn chat_text(text: &str) -> Reply {
    chat_reply(json!({"content": text}))
}

/// One event of a Chat Completions stream.
pub fn chat_delta(delta: Value) -> String {
    json!({"choices": [{"delta": delta}]}).to_string()
}
