//! Prints the request bodies of a spread of agents, one JSON line each, for
//! scripts/check_requests.py.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use typed_agent::model::Thinking;
use typed_agent::{Agent, AgentBuilder, Message, OutputMode, Prompt, ToolOutput, tool};
use typed_agent_tests::fixtures::{PROTOCOLS, Protocol};
use typed_agent_tests::server::Server;

/// Adds two numbers.
#[tool]
async fn add(a: i64, #[schemars(range(min = 1))] b: Option<i64>) -> ToolOutput {
    let sum = ToolOutput::text((a + b.unwrap_or(1)).to_string());
    if a == 1 { sum.image("image/png", b"png").file("application/pdf", b"pdf") } else { sum }
}

/// Counts labels.
#[tool]
async fn count(
    labels: HashMap<String, u8>,
    pair: (u8, String),
    anything: serde_json::Value,
) -> String {
    format!("{labels:?} {pair:?} {anything}")
}

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code, reason = "only the schema is used")]
enum Answer {
    Sum { total: u32, parts: Vec<f64>, note: Option<String> },
    Unknown,
}

fn tuned<O: Send + 'static>(builder: AgentBuilder<(), O>) -> AgentBuilder<(), O> {
    builder.temperature(0.5).max_tokens(4000).settings(|settings| {
        (settings.top_p, settings.seed, settings.parallel_tool_calls) =
            (Some(0.9), Some(7), Some(false));
        settings.thinking = Some(Thinking::Low);
        settings.stop.push("END".into());
    })
}

/// Runs an agent against a protocol's fixtures, and prints what it sent.
async fn record<O: Send + 'static>(
    protocol: &Protocol,
    model: &str,
    builder: AgentBuilder<(), O>,
    history: &[Message],
) -> Vec<Message> {
    let server = Server::scripted(
        [protocol.calls(), protocol.answer()].map(|body| protocol.reply([&body[..]])),
    );
    let builder = builder.model(server.model(model).build().unwrap()).tool(add {}).tool(count {});
    let agent = builder.instructions("Add.").retries(1).build().unwrap();
    let prompt = Prompt::from("What is this?").image("image/png", b"png");
    let prompt = if model.starts_with("ollama") { prompt } else { prompt.pdf(b"pdf") };
    let messages = match agent.run(prompt.clone()).history(history).await {
        Ok(run) => run.messages,
        Err(error) => error.messages().to_vec(),
    };
    let mut events = agent.run(prompt).history(messages.clone()).stream();
    while events.next().await.is_some() {}
    for seen in server.seen() {
        println!("{}", json!({"model": model, "body": seen.body}));
    }
    messages
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let models: [&[&str]; 5] = [
        &[
            "openai-chat:gpt-5",
            "openai-chat:gpt-4o",
            "azure-chat:deployment",
            "xai:grok-4.7",
            "vllm:m",
        ],
        &["openai:gpt-5", "openai:gpt-4o", "openai:gpt-6.2-sol", "azure:deployment"],
        &["anthropic:claude-sonnet-4-6", "anthropic:claude-haiku-4-5", "anthropic:claude-opus-5-5"],
        &["google:gemini-3.1-pro-preview", "google:gemini-2.5-flash"],
        &["ollama:m"],
    ];
    // Each protocol continues the conversation of the one before.
    let mut history = Vec::new();
    for (protocol, models) in PROTOCOLS.iter().zip(models) {
        let earlier = history.clone();
        for model in models {
            history = record(protocol, model, Agent::<(), String>::builder(), &earlier).await;
            for mode in [OutputMode::Tool, OutputMode::Native, OutputMode::Prompted] {
                let builder = || Agent::<(), Answer>::builder().output_mode(mode);
                record(protocol, model, builder(), &earlier).await;
                record(protocol, model, tuned(builder()), &[]).await;
            }
        }
    }
}
