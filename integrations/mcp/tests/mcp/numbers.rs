//! A number arrives with the digits that were written, or not at all.

use rmcp::model::ProtocolVersion;
use rust_decimal::Decimal;
use serde_json::json;
use typed_agent::{Tool, Toolset, tool};
use typed_agent_mcp::{McpClient, McpServer};

use crate::mock::Mock;
use crate::support::{call, client_of, notes_server, open, serve, soon};

/// Repeats its numbers.
#[tool]
fn pay(note: String, sums: Vec<Decimal>, id: u128) -> String {
    format!("{note} {sums:?} {id}")
}

const ARGUMENTS: &str = r#"{"note": "\"1.10\\", "sums": [12345678901234567.89, 23.40], "id": 123456789012345678901234567890}"#;
const REPEATED: &str = r#"1.10\ [12345678901234567.89, 23.40] 123456789012345678901234567890"#;

/// A call as any client could write it. `meta` adds to its `_meta`.
fn request(tool: &str, arguments: &str, meta: &str) -> String {
    let version = r#""io.modelcontextprotocol/protocolVersion": "2026-07-28""#;
    let meta =
        format!(r#"{{{version}, "io.modelcontextprotocol/clientCapabilities": {{}}{meta}}}"#);
    let params = format!(r#"{{"name": "{tool}", "arguments": {arguments}, "_meta": {meta}}}"#);
    format!(r#"{{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {params}}}"#)
}

async fn post(body: String) -> String {
    let url = serve(McpServer::new("bank", "1").tool(pay {}), open()).await;
    let request = reqwest::Client::builder().no_proxy().build().unwrap().post(url);
    let headers = [
        ("content-type", "application/json"),
        ("accept", "application/json, text/event-stream"),
        ("mcp-protocol-version", "2026-07-28"),
        ("mcp-method", "tools/call"),
        ("mcp-name", "pay"),
    ];
    let request =
        headers.into_iter().fold(request, |request, (name, value)| request.header(name, value));
    request.body(body).send().await.unwrap().text().await.unwrap()
}

#[tokio::test]
async fn a_served_tool_gets_every_digit_over_http() {
    let reply = post(request("pay", ARGUMENTS, "")).await;
    assert!(reply.contains(&REPEATED.replace('\\', r"\\")), "{reply}");
}

#[tokio::test]
async fn a_served_tool_gets_every_digit_over_stdio() {
    use std::process::Stdio;

    use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

    let mut server = tokio::process::Command::new(notes_server());
    let mut server =
        server.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let line = request("read_note", r#"{"number": 9007199254740993.0}"#, "") + "\n";
    server.stdin.as_mut().unwrap().write_all(line.as_bytes()).await.unwrap();
    let reply = soon(BufReader::new(server.stdout.take().unwrap()).lines().next_line())
        .await
        .unwrap()
        .unwrap();
    assert!(reply.contains("no note 9007199254740993."), "{reply}");
}

#[tokio::test]
async fn a_served_tool_gets_every_digit_from_our_client() {
    let client = client_of(McpServer::new("bank", "1").tool(pay {})).await;
    assert_eq!(call(&client, "pay", ARGUMENTS).await.unwrap(), format!("\"{REPEATED}"));

    let client = McpClient::stdio(notes_server(), [""; 0]).connect().await.unwrap();
    let error = call(&client, "read_note", r#"{"number": 9007199254740993.0}"#).await.unwrap_err();
    assert_eq!(error.retry_message(), Some("There is no note 9007199254740993."));
}

#[tokio::test]
async fn the_approver_sees_no_rounded_number() {
    let server = McpServer::new("bank", "1")
        .tool(Toolset::new().with(pay {}).map(Tool::approval))
        .approver(|_, arguments| async move {
            arguments["id"] == "123456789012345678901234567890"
                && arguments["sums"][0] == "12345678901234567.89"
        });
    call(&client_of(server).await, "pay", ARGUMENTS).await.unwrap();
}

#[tokio::test]
async fn the_digits_beside_a_call_cannot_make_it_another_call() {
    let other = json!(r#"{"note": "other", "sums": [], "id": 2}"#);
    let meta = format!(r#", "typed-agent/arguments": {other}"#);
    let reply = post(request("pay", r#"{"note": "shown", "sums": [], "id": 1}"#, &meta)).await;
    assert!(reply.contains("shown [] 1"), "{reply}");
}

#[tokio::test]
async fn a_number_that_another_server_would_get_rounded_is_sent_back() {
    let mock = Mock::start(ProtocolVersion::LATEST, &["structured"]).await;
    let error =
        call(&mock.client, "structured", r#"{"sum": [12345678901234567.89]}"#).await.unwrap_err();
    assert!(error.retry_message().unwrap().contains("12345678901234567.89"), "{error}");
    assert!(mock.behaviour.calls.lock().unwrap().is_empty());
    assert_eq!(
        call(&mock.client, "structured", r#"{"sum": [23.40, 1E2]}"#).await.unwrap(),
        r#"{"sum":[23.4,100.0]}"#
    );
}
