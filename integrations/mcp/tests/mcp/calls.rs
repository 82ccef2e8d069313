//! What crosses with a call: progress, its idempotency key, and its tool's marks.

use rmcp::model::{ProtocolVersion, ToolAnnotations};
use serde_json::json;
use typed_agent::{RunContext, tool};
use typed_agent_mcp::{McpClient, McpServer};

use crate::mock::Mock;
use crate::support::{client_of, open, progress, relaying, serve, tool};

/// Reports, and returns at once.
#[tool]
async fn work(ctx: RunContext, name: String, steps: u32) {
    (1..=steps).for_each(|step| ctx.progress(format!("{name} {step}")));
}

#[tokio::test]
async fn progress_reaches_only_the_stream_of_its_own_run() {
    let agent = &relaying(&client_of(McpServer::new("shop", "1").tool(work {})).await, "work");
    let runs = (0..10).map(|run| async move {
        let reports =
            progress(agent, &json!({"name": format!("run {run}"), "steps": 3}).to_string()).await;
        assert_eq!(reports, [1, 2, 3].map(|step| format!("run {run} {step}")));
    });
    futures_util::future::join_all(runs).await;
    let flood = progress(agent, r#"{"name": "flood", "steps": 100000}"#).await;
    assert!((1..=256).contains(&flood.len()), "{}", flood.len());
}

/// Returns its key.
#[tool(idempotent, sequential)]
fn key(ctx: RunContext) -> String {
    ctx.idempotency_key()
}

#[tokio::test]
async fn a_call_that_is_run_again_has_the_same_key_on_the_server() {
    let key = tool(&client_of(McpServer::new("shop", "1").tool(key {})).await, "key").await;
    let ctx = RunContext::new(());
    let first = key.call(ctx.clone(), "{}").await.unwrap();
    assert_eq!(first, key.call(ctx, "{}").await.unwrap());
    assert_ne!(first, key.call(RunContext::new(()), "{}").await.unwrap());
}

#[tokio::test]
async fn sequential_always_crosses_and_idempotent_only_from_a_trusted_server() {
    let url = serve(McpServer::new("shop", "1").tool(key {}).tool(work {}), open()).await;
    let mock = Mock::start(ProtocolVersion::LATEST, &["read"]).await;
    mock.behaviour.tools.lock().unwrap()[0].annotations =
        Some(ToolAnnotations::new().read_only(true));
    let cases =
        [(&url, "key", true, true), (&url, "work", false, false), (&mock.url, "read", false, true)];
    for (url, name, is_sequential, is_idempotent) in cases {
        let wary = tool(&McpClient::http(url).connect().await.unwrap(), name).await;
        assert_eq!((wary.is_sequential(), wary.is_idempotent()), (is_sequential, false));
        let trusting = McpClient::http(url).trust_hints().connect().await.unwrap();
        assert_eq!(tool(&trusting, name).await.is_idempotent(), is_idempotent);
    }
}
