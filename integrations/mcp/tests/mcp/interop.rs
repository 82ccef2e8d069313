//! Against the official reference server and the official Python client.

use std::ffi::OsStr;
use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use typed_agent::Event;
use typed_agent_mcp::McpClient;

use crate::support::{
    answer, call, calling, example, names, notes_server, progress, relaying, results, soon,
};

const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mcp");

fn installed(variable: &str) -> String {
    std::env::var(variable)
        .unwrap_or_else(|_| panic!("{variable} is not set; run .ci/integrations"))
}

/// Starts a server that prints its URL.
async fn listening(command: &mut Command) -> (Child, String) {
    let mut child = command.stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    loop {
        let line = soon(lines.next_line()).await.unwrap().expect("the server printed no URL");
        if line.starts_with("http://127.0.0.1:") {
            tokio::spawn(async move { while let Ok(Some(_)) = lines.next_line().await {} });
            return (child, line);
        }
    }
}

async fn use_the_reference_server(client: McpClient) {
    let names = names(&client).await;
    // These have an `enum`, a `format` and defaults among them.
    for name in
        ["echo", "get-annotated-message", "gzip-file-as-resource", "trigger-long-running-operation"]
    {
        assert!(names.iter().any(|listed| listed == name), "{name} is not in {names:?}");
    }
    let calls = [
        ("get-sum", json!({"a": 19, "b": 23})),
        ("echo", json!({"message": "fünf 😀"})),
        ("get-structured-content", json!({"location": "Chicago"})),
        ("get-tiny-image", json!({})),
        ("get-resource-links", json!({"count": 1})),
        ("trigger-long-running-operation", json!({"duration": 0.2, "steps": 2})),
    ];
    let told = results(&calling(client.toolset(), calls)).await;
    let expected = ["is 42", "fünf 😀", "\"temperature\"", "image", "](demo://", "completed"];
    for (told, expected) in told.iter().zip(expected) {
        assert!(told.contains(expected), "{expected} is not in {told}");
    }
    // The schema allows this number, and the server does not.
    let error =
        call(&client, "get-resource-reference", json!({"resourceId": -1})).await.unwrap_err();
    assert!(error.failure_message().unwrap().contains("resourceId"), "{error}");

    let resources = client.resources().await.unwrap();
    assert!(resources.iter().any(|resource| resource.is_template));
    assert!(client.read_resource(&resources[0].uri).await.unwrap()[0].to_text().starts_with('#'));
    let prompts = client.prompts().await.unwrap();
    assert!(prompts.iter().any(|prompt| prompt.name == "args-prompt"), "{prompts:?}");
    let messages = client.prompt("args-prompt", &[("city", "Oslo")]).await.unwrap();
    assert!(messages[0].text().contains("Oslo"));

    let slow = relaying(&client, "trigger-long-running-operation");
    assert_eq!(progress(&slow, r#"{"duration": 0.6, "steps": 3}"#).await[0], "1/3");

    let asking = relaying(&client, "trigger-elicitation-request");
    let (_, state) = answer(asking.run("{}").await, json!({"name": "Ada", "integer": 7}));
    let told = asking.resume(state, ()).await.unwrap().output;
    assert!(told.contains("Name: Ada") && told.contains("Integer: 7"), "{told}");
}

#[tokio::test]
#[ignore = "needs .ci/integrations"]
async fn the_reference_server_works_over_stdio() {
    let client = McpClient::stdio("node", [&installed("TEST_MCP_EVERYTHING"), "stdio"])
        .allow_questions()
        .connect()
        .await
        .unwrap();
    use_the_reference_server(client).await;
}

#[tokio::test]
#[ignore = "needs .ci/integrations"]
async fn the_reference_server_works_over_http() {
    let args = [
        "--require",
        &format!("{HERE}/loopback.cjs"),
        &installed("TEST_MCP_EVERYTHING"),
        "streamableHttp",
    ];
    let (_server, url) = listening(Command::new("node").args(args)).await;
    use_the_reference_server(McpClient::http(url).allow_questions().connect().await.unwrap()).await;
}

/// Has the Python client make some calls to a new `notes_server`, and checks what it reports.
async fn use_the_python_client(server: impl AsRef<OsStr>, mode: &str, version: &str) {
    let calls = json!([
        ["add_note", {"text": "fünf 😀"}],
        ["add_note", {"text": ""}],
        ["read_note", {"number": 2}],
        ["erase_notes", {}],
        ["read_note", {"number": 1}],
    ]);
    let mut python = Command::new(installed("TEST_MCP_PYTHON"));
    python
        .arg(format!("{HERE}/python_client.py"))
        .arg(server)
        .args([mode, &calls.to_string()])
        .kill_on_drop(true);
    let output = soon(python.env("MCP_TOKEN", "sesame").output()).await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((&report["server"], &report["version"]), (&json!("notes"), &json!(version)));
    let tools = report["tools"].as_object().unwrap();
    assert_eq!(tools.keys().collect::<Vec<_>>(), ["add_note", "read_note", "erase_notes"]);
    assert_eq!(tools["add_note"]["description"], "Saves a note, and returns its number.");
    assert_eq!(
        tools["add_note"]["schema"]["properties"]["text"]["description"],
        "What to remember."
    );
    let expected = [
        (false, "1"),
        (true, "invalid"),
        (true, "no note 2"),
        (true, "approval"),
        (false, "fünf 😀"),
    ];
    for (index, (is_error, text)) in expected.into_iter().enumerate() {
        let result = &report["results"][index];
        assert!(
            result["is_error"] == is_error && result["text"].as_str().unwrap().contains(text),
            "{result}"
        );
    }
}

const MODES: [(&str, &str); 2] = [("auto", "2026-07-28"), ("legacy", "2025-11-25")];

#[tokio::test]
#[ignore = "needs .ci/integrations"]
async fn the_python_client_works_over_stdio() {
    for (mode, version) in MODES {
        use_the_python_client(notes_server(), mode, version).await;
    }
}

#[tokio::test]
#[ignore = "needs .ci/integrations"]
async fn the_python_client_works_over_http() {
    for (mode, version) in MODES {
        let (_server, url) =
            listening(Command::new(notes_server()).arg("0").env("MCP_TOKEN", "sesame")).await;
        use_the_python_client(url, mode, version).await;
    }
}

#[tokio::test]
#[ignore = "needs .ci/integrations"]
async fn the_python_client_gets_questions_progress_resources_and_prompts() {
    let (_server, url) = listening(Command::new(example("conformance")).arg("server")).await;
    for (mode, _) in MODES {
        let mut python = Command::new(installed("TEST_MCP_PYTHON"));
        python.arg(format!("{HERE}/python_features.py")).args([&url, mode]).kill_on_drop(true);
        let output = soon(python.output()).await.unwrap();
        assert!(output.status.success(), "{mode}: {}", String::from_utf8_lossy(&output.stderr));
    }
}

#[tokio::test]
#[ignore = "needs .ci/integrations"]
async fn over_stdio_a_question_goes_to_no_call_that_may_not_be_its_own() {
    let server = McpClient::stdio("node", [&installed("TEST_MCP_EVERYTHING"), "stdio"]);
    let client = server.allow_questions().connect().await.unwrap();
    let asking = relaying(&client, "trigger-elicitation-request");
    // A question that is never answered does not stand in the way of the next.
    answer(asking.run("{}").await, json!({"name": "Nobody"}));
    let (_, state) = answer(asking.run("{}").await, json!({"name": "Ada"}));
    assert!(asking.resume(state, ()).await.unwrap().output.contains("Ada"));

    let slow = relaying(&client, "trigger-long-running-operation");
    let mut slow = slow.run(r#"{"duration": 600, "steps": 6000}"#).stream();
    while !matches!(soon(slow.next()).await.unwrap().unwrap(), Event::ToolProgress { .. }) {}
    let told = soon(asking.run("{}")).await.unwrap().output;
    assert!(told.contains("cannot tell which call"), "{told}");
}
