//! Against a real Ollama with granite-350m, as `scripts/ollama.sh` serves it.

use schemars::JsonSchema;
use serde::Deserialize;
use typed_agent::providers::HttpModel;
use typed_agent::{Agent, AnyModel, ErrorKind, Event, ModelRetry, OutputMode, tool};

use crate::support::{assert_mentions, events, streamed_text};

fn model(prefix: &str) -> AnyModel {
    let host = std::env::var("OLLAMA_HOST").unwrap_or_else(|_| "127.0.0.1:11434".into());
    let path = if prefix.starts_with("openai") { "/v1" } else { "" };
    HttpModel::builder(format!("{prefix}:granite-350m"))
        .base_url(format!("http://{host}{path}"))
        .api_key("none")
        .build()
        .unwrap()
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Parcel {
    status: String,
    weight_kg: u32,
}

/// Looks up a parcel by its id.
#[tool]
fn track_parcel(parcel_id: &str) -> Result<serde_json::Value, ModelRetry> {
    let parcel = serde_json::json!({"status": "delayed", "weight_kg": 37});
    (parcel_id == "P-7731").then_some(parcel).ok_or(ModelRetry::new("No such parcel."))
}

#[tokio::test]
#[ignore = "needs Ollama"]
async fn a_tools_facts_reach_the_typed_output() {
    for mode in [OutputMode::Tool, OutputMode::Native, OutputMode::Prompted] {
        let builder = Agent::<(), Parcel>::builder()
            .model(model("ollama"))
            .tool(track_parcel {})
            .output_mode(mode);
        let agent = builder
            .instructions("Call track_parcel, then report on the parcel.")
            .max_tokens(200)
            .build()
            .unwrap();
        let plain = agent.run("Where is parcel P-7731?").await.unwrap();
        let Some(Event::Done(streamed)) =
            events(agent.run("Where is parcel P-7731?").stream()).await.unwrap().pop()
        else {
            panic!()
        };
        for run in [plain, streamed] {
            assert_eq!(
                (&*run.output.status, run.output.weight_kg),
                ("delayed", 37),
                "{mode:?}: {:?}",
                run.messages
            );
        }
    }
}

#[tokio::test]
#[ignore = "needs Ollama"]
async fn four_protocols_hold_a_conversation_plain_and_streamed() {
    // The history has a call, its result and an output, made through another protocol.
    let tracker = Agent::<(), Parcel>::builder()
        .model(model("ollama"))
        .tool(track_parcel {})
        .require_tool("track_parcel");
    let history = tracker.build().unwrap().run("Where is parcel P-7731?").await.unwrap().messages;
    for prefix in ["ollama", "openai-chat", "openai", "anthropic"] {
        let agent: Agent = Agent::builder()
            .model(model(prefix))
            .instructions("Answer briefly.")
            .temperature(0.0)
            .max_tokens(200)
            .build()
            .unwrap();
        let plain = agent.run("What is the capital of France?").await.unwrap();
        assert_mentions(&plain.output, &["Paris"]);
        assert!(plain.usage.input_tokens > 10 && plain.usage.output_tokens > 0, "{prefix}");
        let streamed = events(agent.run("What is the capital of France?").stream()).await.unwrap();
        assert!(streamed.len() > 2, "{prefix}");
        assert_mentions(streamed_text(&streamed), &["Paris"]);
        // This model makes little of a tool's history, so the check is that the server took it in.
        let continued =
            agent.run("What is the capital of France?").history(history.clone()).await.unwrap();
        assert!(continued.usage.input_tokens > plain.usage.input_tokens + 40, "{prefix}");
    }
}

#[tokio::test]
#[ignore = "needs Ollama"]
async fn a_prompt_past_the_context_is_not_cut() {
    let model = HttpModel::builder("ollama:granite-350m").context_size(256).build().unwrap();
    let error = Agent::<(), String>::builder()
        .model(model)
        .build()
        .unwrap()
        .run("word ".repeat(400))
        .await
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::ContextOverflow);
}
