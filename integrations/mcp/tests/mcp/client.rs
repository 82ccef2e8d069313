use std::time::Duration;

use rmcp::model::ProtocolVersion;
use serde_json::json;
use typed_agent::run::Waiting;
use typed_agent::{ErrorKind, Tool, Toolset};
use typed_agent_mcp::McpClient;

use crate::mock::{Mock, VERSIONS, listed};
use crate::support::{call, calling, names, results, soon, tool};

async fn mock(names: &[&str]) -> Mock {
    Mock::start(ProtocolVersion::LATEST, names).await
}

#[tokio::test]
async fn every_page_is_listed() {
    for version in VERSIONS {
        let mock = Mock::start(version, &["a", "b", "c", "d", "e"]).await;
        assert_eq!(names(&mock.client).await, ["a", "b", "c", "d", "e"]);
    }
}

#[tokio::test]
async fn a_changed_list_reaches_the_next_request_of_the_same_run() {
    for version in VERSIONS {
        let mock = Mock::start(version, &["unlock"]).await;
        let agent =
            calling(mock.client.toolset(), [("unlock", json!({})), ("unlocked", json!({}))]);
        assert_eq!(results(&agent).await[1], "ran unlocked");
        assert_eq!(names(&mock.client).await, ["unlocked"]);
    }
}

#[tokio::test]
async fn error_results_go_to_the_model_and_server_faults_end_the_run() {
    let mock = mock(&["fail", "reject", "crash"]).await;
    let told =
        results(&calling(mock.client.toolset(), [("fail", json!({})), ("reject", json!({}))]))
            .await;
    assert!(told[0].contains("No such city.") && told[1].contains("Give a city."), "{told:?}");

    let error =
        calling(mock.client.toolset(), [("crash", json!({}))]).run("Go.").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Tool);
    assert!(error.to_string().contains("The disk is full."), "{error}");
}

#[tokio::test]
async fn arguments_and_structured_results_pass_unchanged() {
    let mock = mock(&["structured"]).await;
    let value = json!({"id": u64::MAX, "nested": {"list": [1.5, null, "007"]}});
    assert_eq!(call(&mock.client, "structured", value.clone()).await.unwrap(), value.to_string());
}

#[tokio::test]
async fn invalid_arguments_never_reach_the_server() {
    let mock = mock(&[]).await;
    let schema =
        json!({"type": "object", "properties": {"days": {"type": "integer", "maximum": 7}}});
    mock.behaviour.tools.lock().unwrap().push(listed("forecast", schema));
    let error = call(&mock.client, "forecast", json!({"days": 8})).await.unwrap_err();
    assert!(error.retry_message().unwrap().contains("days"));
    assert!(mock.behaviour.calls.lock().unwrap().is_empty());
}

#[tokio::test]
async fn the_timeout_of_an_idempotent_tool_goes_to_the_model() {
    let mock = mock(&["hang"]).await;
    let tools =
        mock.client.toolset().map(|tool| tool.timeout(Duration::from_millis(100)).idempotent());
    assert!(results(&calling(tools, [("hang", json!({}))])).await[0].contains("`timeout`"));
}

#[tokio::test]
async fn a_dropped_call_is_cancelled_at_the_server() {
    for version in VERSIONS {
        let mock = Mock::start(version, &["hang"]).await;
        tokio::select! {
            result = call(&mock.client, "hang", json!({})) => panic!("{result:?}"),
            () = mock.behaviour.hanging.notified() => {}
        }
        soon(mock.behaviour.cancelled.notified()).await;
    }
}

#[tokio::test]
async fn a_server_that_dies_in_a_call_ends_the_run() {
    for version in VERSIONS {
        let mock = Mock::start(version, &["hang"]).await;
        let run = tokio::spawn(
            calling(mock.client.toolset(), [("hang", json!({}))]).run("Go.").into_future(),
        );
        soon(mock.behaviour.hanging.notified()).await;
        drop(mock);
        let error = soon(run).await.unwrap().unwrap_err();
        assert_eq!(error.state().unwrap().pending()[0].waiting, Waiting::Interrupted);
        let error = error.to_string();
        assert!(error.contains("did not finish the call") && !error.contains("sesame"), "{error}");
    }
}

#[tokio::test]
async fn a_silent_server_times_out_and_its_key_stays_out_of_the_error() {
    let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let connector =
        McpClient::http(format!("http://{}/mcp?key=sesame", silent.local_addr().unwrap()));
    let error = connector.timeout(Duration::from_millis(100)).connect().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Timeout);
    assert!(!error.to_string().contains("sesame"), "{error}");
}

#[tokio::test]
async fn a_connection_that_breaks_keeps_the_key_out_of_the_error() {
    let socket = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let connector =
        McpClient::http(format!("http://{}/mcp?key=sesame", socket.local_addr().unwrap()));
    tokio::spawn(async move { while socket.accept().await.is_ok() {} });
    let error = connector.connect().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Connection);
    assert!(!error.to_string().contains("sesame"), "{error}");
}

#[tokio::test]
async fn awkward_names_are_made_legal() {
    let long = "x".repeat(70);
    let mock =
        mock(&["files.read", "files_read", "3d", "final_result", &long, &format!("{long}y")]).await;
    let numbered = format!("{}_2", &long[..62]);
    assert_eq!(
        names(&mock.client).await,
        ["files_read", "_3d", "_final_result", &long[..64], &numbered, "files_read_2"]
    );
    assert_eq!(call(&mock.client, "files_read_2", json!({})).await.unwrap(), "ran files.read");
}

#[tokio::test]
async fn a_name_means_the_same_tool_in_whatever_order_the_server_lists() {
    let mock = mock(&["files.read", "files/read"]).await;
    let before = call(&mock.client, "files_read", "{}").await.unwrap();
    mock.behaviour.tools.lock().unwrap().reverse();
    assert_eq!(call(&mock.client, "files_read", "{}").await.unwrap(), before);
}

#[tokio::test]
async fn a_tool_whose_schema_cannot_be_checked_is_still_offered() {
    let mock = mock(&[]).await;
    let schema = json!({"type": "object", "properties": {"city": {"$ref": "#/$defs/missing"}}});
    mock.behaviour
        .tools
        .lock()
        .unwrap()
        .extend([listed("structured", schema), listed("3d", json!({"type": "string"}))]);
    assert_eq!(names(&mock.client).await, ["structured", "_3d"]);
    assert!(tool(&mock.client, "structured").await.spec().description().contains("city"));
    assert_eq!(
        call(&mock.client, "structured", json!({"city": "Orta"})).await.unwrap(),
        r#"{"city":"Orta"}"#
    );
}

#[tokio::test]
async fn a_clash_between_servers_is_an_error_that_a_prefix_cures() {
    let (first, second) = (mock(&["search"]).await, mock(&["search"]).await);
    let clashing = Toolset::new().with(first.client.toolset()).with(second.client.toolset());
    let error = calling(clashing, []).run("Go.").await.unwrap_err();
    assert!(error.to_string().contains("two tools are named `search`"), "{error}");

    let apart =
        Toolset::new().with(first.client.toolset()).with(second.client.toolset().prefixed("wiki"));
    assert_eq!(results(&calling(apart, [("wiki_search", json!({}))])).await, ["ran search"]);
    assert!(first.behaviour.calls.lock().unwrap().is_empty());
}

#[tokio::test]
async fn a_call_that_needs_approval_is_sent_only_after_it() {
    let mock = mock(&["delete"]).await;
    let agent = calling(mock.client.toolset().map(Tool::approval), [("delete", json!({}))]);
    let mut state = agent.run("Go.").await.unwrap_err().into_state().unwrap();
    assert!(mock.behaviour.calls.lock().unwrap().is_empty());

    state.approve(&state.pending()[0].call.id).unwrap();
    agent.resume(state, ()).await.unwrap();
    assert_eq!(*mock.behaviour.calls.lock().unwrap(), ["delete"]);
}
