//! `PARSE=1`: the least decoding a real client does, with plain serde_json.

#![allow(dead_code)] // The fields exist to be decoded.

use common::{Args, Result};
use serde::Deserialize;
use std::hint::black_box;

#[derive(Deserialize)]
struct Reply {
    choices: Vec<Choice>,
}

#[derive(Deserialize)]
struct Choice {
    #[serde(alias = "delta")]
    message: Message,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct Message {
    content: Option<String>,
    #[serde(default)]
    tool_calls: Vec<Call>,
}

#[derive(Deserialize)]
struct Call {
    id: Option<String>,
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    name: Option<String>,
    arguments: String,
}

/// Decodes a JSON reply, or each event of a stream, and returns the answer.
pub async fn answer(mut reply: reqwest::Response, streamed: bool) -> Result<String> {
    if !streamed {
        let message =
            serde_json::from_slice::<Reply>(&reply.bytes().await?)?.choices.remove(0).message;
        for call in message.tool_calls {
            black_box(serde_json::from_str::<Args>(&call.function.arguments)?);
        }
        return Ok(message.content.unwrap_or_default());
    }
    let (mut pending, mut answer) = (Vec::new(), String::new());
    while let Some(piece) = reply.chunk().await? {
        pending.extend_from_slice(&piece);
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', &pending) {
            if let Some(data @ [b'{', ..]) = pending[start..end].strip_prefix(b"data: ") {
                for Choice { message, .. } in serde_json::from_slice::<Reply>(data)?.choices {
                    answer.extend(message.content);
                    answer
                        .extend(message.tool_calls.into_iter().map(|call| call.function.arguments));
                }
            }
            start = end + 1;
        }
        pending.drain(..start);
    }
    Ok(answer)
}
