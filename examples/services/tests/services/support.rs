use std::time::Duration;

use serde_json::{Value, json};
use tokio::process::Command;
use typed_agent_tests::server::{Ending, Reply, Server};

pub const KEY: &str = "sk-sesame";

/// A program whose model is at `server`, with no settings from the caller's environment.
pub fn command(program: &str, server: &Server) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).kill_on_drop(true);
    command.envs([
        ("AGENT_MODEL", "openai-chat:mock"),
        ("OPENAI_BASE_URL", &server.url),
        ("OPENAI_API_KEY", KEY),
    ]);
    command
}

fn reply(delta: Value, finish: &str) -> Reply {
    let choice = json!({"choices": [{"delta": delta, "finish_reason": finish}]});
    let usage = json!({"choices": [], "usage": {"prompt_tokens": 30, "completion_tokens": 7}});
    Reply::events([choice.to_string(), usage.to_string(), "[DONE]".into()])
}

pub fn says(text: &str) -> Reply {
    reply(json!({"content": text}), "stop")
}

/// An answer from a model that has a list price. It costs $0.000145.
pub fn gpt_says(text: &str) -> Reply {
    let choice = json!({"message": {"content": text}, "finish_reason": "stop"});
    let usage = json!({"prompt_tokens": 30, "completion_tokens": 7});
    Reply::json(200, json!({"model": "gpt-4o", "choices": [choice], "usage": usage}))
}

pub fn calls(name: &str, arguments: Value) -> Reply {
    let call = json!({"index": 0, "id": "call-1", "function": {"name": name, "arguments": arguments.to_string()}});
    reply(json!({"tool_calls": [call]}), "tool_calls")
}

/// Starts a reply, and never finishes it.
pub fn stalls_after(text: &str) -> Reply {
    Reply::events([json!({"choices": [{"delta": {"content": text}}]})]).then(Ending::Hang)
}

/// The messages of the last request, as JSON text.
pub fn last_messages(server: &Server) -> String {
    server.seen().last().unwrap().body["messages"].to_string()
}

/// Fails a test that would otherwise hang.
pub async fn soon<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(60), work)
        .await
        .expect("it did not happen within a minute")
}
