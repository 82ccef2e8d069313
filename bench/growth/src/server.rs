//! A loopback server on threads of its own, with canned replies in each protocol.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde_json::{Value, json};
use typed_agent::AnyModel;
use typed_agent::model::Profile;
use typed_agent::providers::HttpModel;

pub const PROTOCOLS: [&str; 6] =
    ["openai-chat", "openai", "anthropic", "google", "ollama", "ollama under the grammar"];

/// A model that calls `read` in `turns - 1` replies, and then writes `words` words, over and over.
pub fn model(protocol: &'static str, turns: usize, words: usize) -> AnyModel {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let call = |turn| response(protocol, [call(protocol, turn)]);
    let answer = response(protocol, (0..words).map(|index| word(protocol, index)));
    let replies =
        Arc::new((Vec::from_iter((1..turns).map(call).chain([answer])), AtomicUsize::new(0)));
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let replies = replies.clone();
            std::thread::spawn(move || -> Option<()> {
                let (mut stream, (replies, count)) =
                    (BufReader::with_capacity(1 << 18, stream), &*replies);
                loop {
                    let head = (&mut stream)
                        .lines()
                        .map_while(Result::ok)
                        .take_while(|line| !line.is_empty());
                    let length = head
                        .filter_map(|line| line.strip_prefix("content-length: ")?.parse().ok())
                        .last()?;
                    std::io::copy(&mut (&mut stream).take(length), &mut std::io::sink()).ok()?;
                    stream
                        .get_mut()
                        .write_all(replies[count.fetch_add(1, Relaxed) % turns].as_bytes())
                        .ok()?;
                }
            });
        }
    });
    let mut profile = Profile::default();
    profile.tools = !protocol.ends_with("grammar");
    let prefix = protocol.split(' ').next().unwrap();
    HttpModel::builder(format!("{prefix}:m")).base_url(url).profile(profile).build().unwrap()
}

fn response(protocol: &str, events: impl IntoIterator<Item = String>) -> String {
    let is_lines = protocol.starts_with("ollama");
    let frame = |event| if is_lines { format!("{event}\n") } else { format!("data: {event}\n\n") };
    let body: String = events.into_iter().chain([end(protocol).to_string()]).map(frame).collect();
    let content_type = if is_lines { "application/x-ndjson" } else { "text/event-stream" };
    format!(
        "HTTP/1.1 200 OK\r\ncontent-type: {content_type}\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )
}

/// With the padding, timestamps and counters by which the real servers' events differ.
fn word(protocol: &str, index: usize) -> String {
    let (word, padding) =
        (["The", " quick", " \"fox\"", ".\n", " naïve"][index % 5], &"k3Xw9Qz"[..index % 7]);
    let event = match protocol {
        "openai-chat" => json!({
            "id": "chatcmpl-0123456789abcdefghijklmnopqrs", "object": "chat.completion.chunk",
            "created": 1_700_000_000 + index / 80, "model": "m", "system_fingerprint": "fp_0123456789",
            "choices": [{"index": 0, "delta": {"content": word}, "logprobs": null, "finish_reason": null}],
            "usage": null, "obfuscation": padding,
        }),
        "openai" => json!({
            "type": "response.output_text.delta", "sequence_number": index, "item_id": "msg_0123456789abcdef01234567",
            "output_index": 0, "content_index": 0, "delta": word, "logprobs": [], "obfuscation": padding,
        }),
        "anthropic" => {
            json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": word}})
        }
        "google" => json!({
            "candidates": [{"content": {"parts": [{"text": word}], "role": "model"}, "index": 0}],
            "usageMetadata": {"promptTokenCount": 9, "candidatesTokenCount": index, "totalTokenCount": 9 + index},
            "modelVersion": "m", "responseId": "0123456789abcdefghijkl",
        }),
        _ => json!({
            "model": "m", "created_at": format!("2025-01-01T00:00:00.{index}Z"),
            "message": {"role": "assistant", "content": word}, "done": false,
        }),
    };
    let mut event = event.to_string();
    if protocol == "anthropic" {
        event.insert_str(event.len() - 1, &" ".repeat(padding.len()));
    }
    event
}

fn call(protocol: &str, page: usize) -> String {
    let (id, arguments) = (format!("call_{page}"), json!({"page": page}));
    let call = json!({"id": id, "function": {"name": "read", "arguments": arguments}});
    let event = match protocol {
        "openai-chat" => json!({"choices": [{"delta": {"tool_calls": [call]}}]}),
        "openai" => json!({
            "type": "response.output_item.done",
            "item": {"type": "function_call", "call_id": id, "name": "read", "arguments": arguments.to_string()},
        }),
        "anthropic" => json!({
            "type": "content_block_start",
            "content_block": {"type": "tool_use", "id": id, "name": "read", "input": arguments},
        }),
        "google" => {
            json!({"candidates": [{"content": {"parts": [{"functionCall": {"name": "read", "args": arguments}}]}}]})
        }
        "ollama" => json!({"message": {"tool_calls": [call]}}),
        _ => {
            json!({"message": {"content": json!({"function": "read", "arguments": arguments}).to_string()}})
        }
    };
    event.to_string()
}

fn end(protocol: &str) -> Value {
    match protocol {
        "openai-chat" => json!({"choices": [{"finish_reason": "stop"}]}),
        "openai" => json!({"type": "response.completed", "response": {}}),
        "anthropic" => json!({"type": "message_stop"}),
        "google" => json!({"candidates": [{"finishReason": "STOP"}]}),
        _ => json!({"done": true}),
    }
}
