use std::path::{Path, PathBuf};

use futures_util::future::join_all;
use serde_json::{Value, json};
use typed_agent::model::{Profile, Response};
use typed_agent::providers::HttpModel;
use typed_agent::testing::{Cassette, FunctionModel, ScriptedModel, snapshot};
use typed_agent::{Agent, AnyModel, Event, Prompt};
use typed_agent_tests::server::{Reply, Server};

use crate::support::{Sum, add, assert_mentions};

fn new_path(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join(format!("cassettes-{}-{name}", std::process::id()));
    let _ = std::fs::remove_dir_all(&folder);
    folder.join("cassette.json")
}

fn agent(model: impl Into<AnyModel>) -> Agent {
    Agent::builder()
        .model(model)
        .instructions("Be brief.\nUse tools.")
        .tool(add {})
        .build()
        .unwrap()
}

fn recording(path: &Path, model: impl Into<AnyModel>) -> Agent {
    agent(Cassette::record(path, model).unwrap())
}

fn replaying(path: &Path) -> Agent {
    agent(Cassette::replay(path).unwrap())
}

/// Has the prompt's number doubled by a tool, and then says the result.
fn doubler() -> FunctionModel {
    FunctionModel::new(|request| match request.messages() {
        [prompt] => Ok(Response::call("add", format!(r#"{{"a": {0}, "b": {0}}}"#, prompt.text()))),
        messages => Ok(Response::text(messages.last().unwrap().text())),
    })
}

async fn outputs(agent: &Agent, prompts: [&str; 3]) -> Vec<String> {
    join_all(prompts.map(|prompt| async move { agent.run(prompt).await.unwrap().output })).await
}

async fn streamed_text(agent: &Agent) -> Vec<String> {
    let mut events = agent.run("Hi").stream();
    let mut pieces = Vec::new();
    while let Some(event) = events.next().await {
        if let Event::Text(piece) = event.unwrap() {
            pieces.push(piece);
        }
    }
    pieces
}

#[tokio::test]
async fn concurrent_runs_with_tools_replay_in_any_order() {
    let paths = [new_path("one-order"), new_path("other-order")];
    assert_eq!(outputs(&recording(&paths[0], doubler()), ["1", "2", "3"]).await, ["2", "4", "6"]);
    assert_eq!(outputs(&replaying(&paths[0]), ["3", "1", "2"]).await, ["6", "2", "4"]);

    outputs(&recording(&paths[1], doubler()), ["2", "3", "1"]).await;
    let [one, other] = paths.map(|path| std::fs::read_to_string(path).unwrap());
    assert_eq!(one, other);
}

#[tokio::test]
async fn a_request_that_was_made_twice_gets_its_replies_in_turn() {
    let path = new_path("twice");
    let live = recording(&path, ScriptedModel::new(["heads", "tails"].map(Response::text)));
    for _ in 0..2 {
        live.run("Toss").await.unwrap();
    }
    assert_eq!(outputs(&replaying(&path), ["Toss"; 3]).await, ["heads", "tails", "heads"]);
}

#[tokio::test]
async fn a_stream_replays_in_its_pieces_and_the_file_holds_no_key() {
    let server = Server::start(|_| {
        let piece = |text, finish| json!({"choices": [{"delta": {"content": text}, "finish_reason": finish}]});
        Reply::events([
            piece("Hel", None).to_string(),
            piece("lo", Some("stop")).to_string(),
            "[DONE]".into(),
        ])
    });
    let agent = |model: Cassette| -> Agent {
        let extra = json!({"sources": [{"authentication": {"value": "sk-in-the-body"}}], "max_new_tokens": 9});
        let builder = Agent::builder()
            .settings(|settings| settings.extra_body = extra.as_object().unwrap().clone());
        builder.model(model).build().unwrap()
    };
    let path = new_path("stream");
    let model = server.model("openai-chat:gpt-4o").api_key("sk-in-a-header").build().unwrap();
    assert_eq!(
        streamed_text(&agent(Cassette::record(&path, model).unwrap())).await.concat(),
        "Hello"
    );

    let offline = agent(Cassette::replay(&path).unwrap());
    assert_eq!(streamed_text(&offline).await, ["Hel", "lo"]);
    assert_eq!(offline.run("Hi").await.unwrap().output, "Hello");
    assert_eq!(server.seen().len(), 1);
    let file = std::fs::read_to_string(path).unwrap();
    assert!(!file.contains("sk-in") && file.contains(r#""max_new_tokens": 9"#), "{file}");
}

#[tokio::test]
async fn a_plain_recording_serves_a_stream_and_keeps_its_models_profile() {
    let reply = json!({"choices": [{"message": {"content": "Hello"}, "finish_reason": "stop"}]});
    let server = Server::scripted([Reply::json(200, reply)]);
    let mut profile = Profile::default();
    profile.schema_with_tools = false;
    let path = new_path("plain");
    recording(&path, server.model("openai-chat:gpt-4o").profile(profile).build().unwrap())
        .run("Hi")
        .await
        .unwrap();

    let offline = replaying(&path);
    assert_eq!(streamed_text(&offline).await, ["Hello"]);
    assert_eq!(
        (offline.model().name(), offline.model().profile().unwrap()),
        ("openai-chat:gpt-4o", profile)
    );
}

#[tokio::test]
async fn a_new_request_fails_with_its_difference_from_the_nearest() {
    let path = new_path("difference");
    let long = |end| format!("{}{end}", "Ünïcödé. ".repeat(50));
    let picture = |byte| Prompt::from("Look").image("image/png", [byte; 3000]);
    let live = recording(&path, FunctionModel::new(|_| Ok(Response::text("Yes."))));
    for prompt in ["Something else".into(), long("Is it red?").into(), picture(0)] {
        live.run(prompt).await.unwrap();
    }
    assert!(!std::fs::read_to_string(&path).unwrap().contains("AAAA"));

    let offline = replaying(&path);
    let error = offline.run(long("Is it blue?")).await.unwrap_err();
    assert_mentions(error, &["cassette.json", "request.messages[0]", "Is it red?", "Is it blue?"]);
    let error =
        offline.run(picture(0)).settings(|settings| settings.seed = Some(7)).await.unwrap_err();
    assert_mentions(error, &["request.settings", "recorded: nothing", r#""seed":7"#]);
    assert_mentions(offline.run(picture(1)).await.unwrap_err(), &["base64"]);
}

#[tokio::test]
async fn a_failed_recording_and_a_wrong_path_lose_nothing() {
    let path = new_path("loss");
    assert_mentions(Cassette::replay(&path).unwrap_err(), &["cassette.json cannot be read"]);
    recording(&path, doubler()).run("4").await.unwrap();
    recording(&path, ScriptedModel::new([])).run("4").await.unwrap_err();
    assert_eq!(replaying(&path).run("4").await.unwrap().output, "8");

    std::fs::write(&path, "My notes").unwrap();
    assert_mentions(Cassette::record(&path, doubler()).unwrap_err(), &["is no cassette"]);
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "My notes");
}

#[tokio::test]
async fn a_snapshot_is_what_the_provider_gets() {
    let agent = Agent::<(), Sum>::builder()
        .model(doubler())
        .instructions("Add up.")
        .tool(add {})
        .build()
        .unwrap();
    for name in
        ["openai:gpt-5", "anthropic:claude-sonnet-4-5", "google:gemini-2.5-pro", "ollama:qwen2.5"]
    {
        let server = Server::start(|_| Reply::json(403, json!({"error": "Forbidden"})));
        let body = snapshot(agent.run("2 + 3?"), server.model(name)).await.unwrap();
        assert!(server.seen().is_empty());

        agent.run("2 + 3?").model(server.model(name).build().unwrap()).await.unwrap_err();
        assert_eq!(serde_json::from_str::<Value>(&body).unwrap(), server.seen()[0].body, "{name}");
    }
    assert_mentions(
        snapshot(agent.run("Hi"), HttpModel::builder("gpt")).await.unwrap_err(),
        &["is no model"],
    );
}
