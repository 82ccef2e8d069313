//! A loopback server on threads of its own, with canned replies in each protocol.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde_json::{Value, json};
use typed_agent::AnyModel;
use typed_agent::providers::HttpModel;

pub const PROTOCOLS: [&str; 5] = ["openai-chat", "openai", "anthropic", "google", "ollama"];

/// A model that calls `read` in `turns - 1` replies, and then writes `words` words, over and over.
pub fn model(protocol: &'static str, turns: usize, words: usize) -> AnyModel {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let replies = Arc::new((response(protocol, None), response(protocol, Some(words)), AtomicUsize::new(0)));
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let replies = replies.clone();
            std::thread::spawn(move || -> Option<()> {
                let (mut stream, (call, answer, count)) = (BufReader::with_capacity(1 << 18, stream), &*replies);
                loop {
                    let head = (&mut stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
                    let length = head.filter_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).last()?;
                    std::io::copy(&mut (&mut stream).take(length), &mut std::io::sink()).ok()?;
                    let is_last = count.fetch_add(1, Relaxed) % turns == turns - 1;
                    stream.get_mut().write_all(if is_last { answer } else { call }.as_bytes()).ok()?;
                }
            });
        }
    });
    HttpModel::builder(format!("{protocol}:m")).base_url(url).build().unwrap()
}

fn response(protocol: &str, words: Option<usize>) -> String {
    let [word, call, end] = events(protocol);
    let mut events = words.map_or(vec![call], |words| vec![word; words]);
    events.push(end);
    let is_lines = protocol == "ollama";
    let frame = |event: &Value| if is_lines { format!("{event}\n") } else { format!("data: {event}\n\n") };
    let body: String = events.iter().map(frame).collect();
    let content_type = if is_lines { "application/x-ndjson" } else { "text/event-stream" };
    format!("HTTP/1.1 200 OK\r\ncontent-type: {content_type}\r\ncontent-length: {}\r\n\r\n{body}", body.len())
}

/// A word, a call, and the end.
fn events(protocol: &str) -> [Value; 3] {
    let call = json!({"name": "read", "arguments": {}});
    match protocol {
        "openai-chat" => [
            json!({"choices": [{"delta": {"content": "word "}}]}),
            json!({"choices": [{"delta": {"tool_calls": [{"function": call}]}}]}),
            json!({"choices": [{"finish_reason": "stop"}]}),
        ],
        "openai" => [
            json!({"type": "response.output_text.delta", "delta": "word "}),
            json!({"type": "response.output_item.done", "item": {"type": "function_call", "name": "read", "arguments": "{}"}}),
            json!({"type": "response.completed", "response": {}}),
        ],
        "anthropic" => [
            json!({"type": "content_block_delta", "index": 0, "delta": {"text": "word "}}),
            json!({"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use", "name": "read"}}),
            json!({"type": "message_stop"}),
        ],
        "google" => [
            json!({"candidates": [{"content": {"parts": [{"text": "word "}]}}]}),
            json!({"candidates": [{"content": {"parts": [{"functionCall": {"name": "read"}}]}}]}),
            json!({"candidates": [{"finishReason": "STOP"}]}),
        ],
        _ => [
            json!({"message": {"content": "word "}}),
            json!({"message": {"tool_calls": [{"function": call}]}}),
            json!({"done": true}),
        ],
    }
}
