//! Plays recorded exchanges to the real codecs over loopback: `replay PROTOCOL < exchanges.jsonl`.

use std::sync::{Arc, Mutex};

use serde::Deserialize;
use serde_json::{Value, json};
use typed_agent::model::{Delta, Finish, Request, Response, Sink};
use typed_agent::{Message, Part};
use typed_agent_tests::server::{Reply, Server};

#[derive(Deserialize)]
struct Exchange {
    id: String,
    stream: bool,
    status: u16,
    content_type: String,
    body: String,
}

struct Ignore;

impl Sink for Ignore {
    fn send(&self, _: Delta<'_>) {}
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let prefix = match std::env::args().nth(1).as_deref() {
        Some("openai-chat") => "openai-chat",
        Some("openai-responses") => "openai",
        Some("anthropic") => "anthropic",
        Some("gemini") => "google",
        Some("ollama-native") => "ollama",
        _ => anyhow::bail!(
            "usage: replay openai-chat|openai-responses|anthropic|gemini|ollama-native"
        ),
    };
    let next = Arc::new(Mutex::new(Reply::default()));
    let served = next.clone();
    let server = Server::start(move |_| served.lock().unwrap().clone());
    // With a fixed context, Ollama's replies are reported as they came.
    let model = server
        .model(&format!("{prefix}:recorded"))
        .network_retries(0)
        .context_size(4096)
        .build()?;
    let messages = [Message::user("recorded")];
    for line in std::io::stdin().lines() {
        let exchange: Exchange = serde_json::from_str(&line?)?;
        *next.lock().unwrap() =
            Reply::new(exchange.status, &exchange.content_type, [exchange.body]);
        let request = Request::new("", &messages);
        let got = match model
            .request(if exchange.stream { request.with_sink(&Ignore) } else { request })
            .await
        {
            Ok(response) => report(&response),
            Err(error) => {
                json!({"error": {"status": error.status(), "message": error.to_string()}})
            }
        };
        println!("{}", json!({"id": exchange.id, "got": got}));
    }
    Ok(())
}

fn report(response: &Response) -> Value {
    let thinking = response.parts.iter().filter_map(|part| match part {
        Part::Thinking { text, .. } => Some(text.as_str()),
        _ => None,
    });
    let calls = response.calls().map(|call| {
        // Nothing means no arguments, unless the reply was cut off before them.
        let is_empty = call.arguments.trim().is_empty() && response.finish != Finish::Length;
        let arguments = if is_empty { "{}" } else { &call.arguments };
        json!({"id": call.id, "name": call.name, "arguments": arguments.parse::<Value>().ok()})
    });
    let calls: Vec<_> = calls.collect();
    let (finish, refusal) = match &response.finish {
        Finish::Length => ("length", None),
        Finish::ContentFilter => ("content_filter", None),
        Finish::Refusal(words) => ("content_filter", Some(words)),
        _ => (if calls.is_empty() { "stop" } else { "tool_calls" }, None),
    };
    json!({
        "text": response.answer(),
        "thinking": thinking.collect::<String>(),
        "tool_calls": calls,
        "refusal": refusal,
        "finish": finish,
        "input_tokens": response.usage.input_tokens,
        "output_tokens": response.usage.output_tokens,
    })
}
