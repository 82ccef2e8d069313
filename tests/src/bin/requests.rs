//! Prints the request bodies of a spread of agents, one JSON line each, for
//! scripts/check_requests.py.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use typed_agent::model::Thinking;
use typed_agent::{
    Agent, AgentBuilder, Content, HostedTool, Message, OutputMode, Prompt, ToolOutput, tool,
};
use typed_agent_tests::fixtures::{PROTOCOLS, Protocol};
use typed_agent_tests::server::Server;
use typed_agent_tests::{converse, hosted};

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

/// A server with a protocol's fixtures. `None` is Bedrock's.
fn server(protocol: Option<&Protocol>) -> Server {
    match protocol {
        Some(protocol) => Server::scripted(
            [protocol.calls(), protocol.answer()].map(|body| protocol.reply([&body[..]])),
        ),
        None => Server::start(converse::add_then_answer),
    }
}

/// A prompt with each kind of attachment that the model takes.
fn prompt(model: &str) -> Prompt {
    let prompt = Prompt::from("What is this?").image("image/png", b"png");
    let prompt = prompt.attach(Content::file("text/csv", b"a,b"));
    let (takes_audio, urls): (_, &[&str]) = match model.split_once(':').unwrap() {
        ("ollama", _) => return prompt,
        ("bedrock", _) => (true, &["s3://bucket/a.png", "s3://bucket/a.pdf", "s3://bucket/a.mp4"]),
        ("vertex", name) if name.starts_with("claude") => (false, &[]),
        ("google" | "vertex", _) => (true, &["gs://bucket/a.pdf"]),
        ("openai" | "azure" | "anthropic", _) => {
            (false, &["https://example.com/a.png", "https://example.com/a.pdf"])
        }
        _ => (true, &["https://example.com/a.png"]),
    };
    let prompt = urls.iter().fold(prompt.pdf(b"pdf"), |prompt, url| prompt.url(url).unwrap());
    if takes_audio { prompt.audio("audio/wav", b"wav") } else { prompt }
}

/// Runs an agent, plain and then streamed, and prints what it sent.
async fn record<O: Send + 'static>(
    server: Server,
    model: &str,
    builder: AgentBuilder<(), O>,
    history: &[Message],
) -> Vec<Message> {
    let builder = builder.model(server.model(model).build().unwrap()).tool(add {}).tool(count {});
    let agent = match builder.instructions("Add.").retries(1).build() {
        Err(error) if error.to_string().contains("cannot enforce a schema") => return Vec::new(),
        agent => agent.unwrap(),
    };
    let prompt = prompt(model);
    let messages = match agent.run(prompt.clone()).history(history).await {
        Ok(run) => run.messages,
        Err(error) => error.messages().to_vec(),
    };
    let mut events = agent.run(prompt).history(messages.clone()).stream();
    while events.next().await.is_some() {}
    assert!(server.seen().len() >= 2, "{model} sent too little");
    for seen in server.seen() {
        println!("{}", json!({"model": model, "body": seen.body}));
    }
    messages
}

/// The conversation with only the attachments that every protocol takes.
fn portable(history: &[Message]) -> Vec<Message> {
    let plain = |message: &Message| match message {
        Message::User { .. } => Message::user(prompt("ollama:")),
        other => other.clone(),
    };
    history.iter().map(plain).collect()
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let models: [&[&str]; 6] = [
        &[
            "openai-chat:gpt-5",
            "openai-chat:gpt-4o",
            "azure-chat:deployment",
            "xai:grok-4.7",
            "vllm:m",
        ],
        &["openai:gpt-5", "openai:gpt-4o", "openai:gpt-6.2-sol", "azure:deployment"],
        &[
            "anthropic:claude-sonnet-4-6",
            "anthropic:claude-haiku-4-5",
            "anthropic:claude-opus-5-5",
            "vertex:claude-opus-5-5",
        ],
        &["google:gemini-3.1-pro-preview", "google:gemini-2.5-flash", "vertex:gemini-2.5-pro"],
        &["ollama:m"],
        &[
            "bedrock:us.anthropic.claude-haiku-4-5-20251001-v1:0",
            "bedrock:global.anthropic.claude-opus-5-5",
            "bedrock:us.amazon.nova-2-lite-v1:0",
            "bedrock:openai.gpt-oss-120b-1:0",
            "bedrock:meta.llama3-3-70b-instruct-v1:0",
        ],
    ];
    // Each protocol continues the conversation of the one before.
    let mut history = Vec::new();
    for (protocol, models) in PROTOCOLS.iter().map(Some).chain([None]).zip(models) {
        let earlier = portable(&history);
        for model in models {
            history =
                record(server(protocol), model, Agent::<(), String>::builder(), &earlier).await;
            for mode in [OutputMode::Tool, OutputMode::Native, OutputMode::Prompted] {
                let builder = || Agent::<(), Answer>::builder().output_mode(mode);
                record(server(protocol), model, builder(), &earlier).await;
                record(server(protocol), model, tuned(builder()), &[]).await;
            }
        }
    }

    use HostedTool::{CodeExecution, WebFetch, WebSearch};
    let hosting: [(_, &[_]); 5] = [
        ("openai:gpt-5", &[WebSearch, CodeExecution]),
        ("anthropic:claude-haiku-4-5", &[WebSearch, WebFetch, CodeExecution]),
        ("google:gemini-3-flash-preview", &[WebSearch, WebFetch, CodeExecution]),
        ("vertex:gemini-3-flash-preview", &[WebSearch, WebFetch, CodeExecution]),
        ("vertex:claude-haiku-4-5", &[WebSearch]),
    ];
    for (model, tools) in hosting {
        let builder = Agent::<(), String>::builder().hosted_tools(tools.iter().copied());
        record(Server::start(hosted::research), model, builder, &[]).await;
    }
}
