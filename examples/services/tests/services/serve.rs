use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use typed_agent_tests::server::Server;

use crate::support::{calls, command, last_messages, says, soon};

const PROGRAM: &str = env!("CARGO_BIN_EXE_serve");

#[tokio::test]
async fn each_route_of_the_example_answers_behind_its_token() -> anyhow::Result<()> {
    let model =
        Server::scripted([calls("open_ticket", json!({"title": "no wifi"})), says("Opened.")]);
    let folder = tempfile::tempdir()?;
    let mut command = command(PROGRAM, &model);
    command.arg("0").env("AGENT_TOKEN", "sesame").current_dir(&folder).stdout(Stdio::piped());
    let mut child = command.spawn()?;
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let url = soon(lines.next_line()).await?.unwrap();

    let client = reqwest::Client::builder().no_proxy().build()?;
    let said = json!({"id": "1", "role": "user", "content": "Hi", "parts": [{"type": "text", "text": "Hi"}]});
    let body = json!({"id": "a", "threadId": "b", "messages": [said]}).to_string();
    for path in ["/v1/chat/completions", "/vercel", "/ag-ui"] {
        let post = || {
            client
                .post(format!("{url}{path}"))
                .header("content-type", "application/json")
                .body(body.clone())
        };
        assert_eq!(post().send().await?.status(), 401);
        let answer = post().bearer_auth("sesame").send().await?.text().await?;
        assert!(answer.contains("Opened."), "{path}: {answer}");
        assert_eq!(last_messages(&model).contains("no wifi"), path.starts_with("/v1"));
    }
    let get = async |path: &str| {
        client.get(format!("{url}{path}")).bearer_auth("sesame").send().await?.text().await
    };
    assert_eq!(get("/v1/models").await?.parse::<Value>()?["data"][0]["id"], "HelpDesk");
    assert!(get("/").await?.contains("<title>typed-agent console</title>"));
    assert!(get("/console/api/about").await?.contains("close_tickets"));
    Ok(())
}

#[tokio::test]
async fn the_example_does_not_start_without_a_token() -> anyhow::Result<()> {
    let model = Server::scripted([says("Hello.")]);
    let folder = tempfile::tempdir()?;
    for token in [None, Some(("AGENT_TOKEN", ""))] {
        let output =
            soon(command(PROGRAM, &model).arg("0").envs(token).current_dir(&folder).output())
                .await?;
        assert!(!output.status.success());
        assert!(String::from_utf8(output.stderr)?.to_lowercase().contains("token"));
    }
    Ok(())
}
