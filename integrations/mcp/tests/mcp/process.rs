//! A server as a child process.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use futures_util::FutureExt;
use serde_json::json;
use typed_agent::{ErrorKind, RunContext};
use typed_agent_mcp::McpClient;

use crate::support::{call, names, notes_server, soon, tool};

/// Starts the example through a shell that writes its process id and environment into `folder`.
async fn watched(folder: &Path) -> McpClient {
    let args = ["-c".into(), r#"echo $$ >pid; env >env; exec "$0""#.into(), notes_server()];
    McpClient::stdio("sh", args)
        .current_dir(folder)
        .env("NOTES_KEY", "given")
        .connect()
        .await
        .unwrap()
}

fn signal(folder: &Path, signal: &str) -> bool {
    let script = format!("kill -{signal} $(cat pid)");
    Command::new("sh").args(["-c", &script]).current_dir(folder).output().unwrap().status.success()
}

#[tokio::test]
async fn a_server_that_died_fails_its_call_and_is_started_again() {
    let folder = tempfile::tempdir().unwrap();
    let client = watched(folder.path()).await;
    let add = tool(&client, "add_note").await;
    let note = || add.call(RunContext::new(()), r#"{"text": "tea"}"#);
    assert_eq!(note().await.unwrap(), "1");

    assert!(signal(folder.path(), "KILL"));
    let error = soon(note()).await.unwrap_err();
    assert!(error.to_string().contains("the MCP server `sh` did not finish the call"), "{error}");
    assert_eq!(call(&client, "add_note", json!({"text": "milk"})).await.unwrap(), "1");
}

#[tokio::test]
async fn a_run_that_stands_still_while_the_server_restarts_holds_up_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let client = watched(folder.path()).await;
    let add = tool(&client, "add_note").await;
    assert!(signal(folder.path(), "KILL"));
    soon(add.call(RunContext::new(()), r#"{"text": "tea"}"#)).await.unwrap_err();

    let mut stalled = Box::pin(names(&client));
    assert!((&mut stalled).now_or_never().is_none());
    assert_eq!(soon(names(&client)).await.len(), 3);
}

#[tokio::test]
async fn the_program_is_found_by_the_servers_own_path_and_folder() {
    let server = notes_server();
    let folder = server.parent().unwrap();
    McpClient::stdio("notes_server", [""; 0]).env("PATH", folder).connect().await.unwrap();
    McpClient::stdio("./notes_server", [""; 0]).current_dir(folder).connect().await.unwrap();
}

#[tokio::test]
async fn the_server_stops_with_its_last_user() {
    let folder = tempfile::tempdir().unwrap();
    let toolset = watched(folder.path()).await.toolset();
    assert_eq!(toolset.tools(&RunContext::new(())).await.unwrap().len(), 3);
    assert!(signal(folder.path(), "0"));

    drop(toolset);
    soon(async {
        while signal(folder.path(), "0") {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    })
    .await;
}

#[tokio::test]
async fn the_server_inherits_only_basic_variables() {
    assert!(std::env::var_os("CARGO_PKG_NAME").is_some(), "cargo sets this for tests");
    let folder = tempfile::tempdir().unwrap();
    watched(folder.path()).await;
    let env = std::fs::read_to_string(folder.path().join("env")).unwrap();
    assert!(
        env.contains("NOTES_KEY=given") && env.contains("PATH=") && !env.contains("CARGO_PKG_NAME")
    );
}

#[tokio::test]
async fn a_program_that_is_missing_or_no_server_is_named_in_the_error() {
    for (program, kind) in [("/no/such/server", ErrorKind::Config), ("true", ErrorKind::Connection)]
    {
        let error = McpClient::stdio(program, ["--key=sesame"]).connect().await.unwrap_err();
        assert_eq!(error.kind(), kind);
        assert!(
            error.to_string().contains(program) && !error.to_string().contains("sesame"),
            "{error}"
        );
    }
}

#[test]
fn a_client_that_leaves_at_once_is_no_error() {
    assert!(Command::new(notes_server()).output().unwrap().status.success());
}
