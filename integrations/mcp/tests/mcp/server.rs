use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use serde_json::json;
use tokio::sync::mpsc;
use typed_agent::model::Response;
use typed_agent::run::Waiting;
use typed_agent::testing::{FunctionModel, ScriptedModel};
use typed_agent::{Agent, ErrorKind, RunContext, Tool, ToolError, tool};
use typed_agent_mcp::{HttpOptions, McpClient, McpServer};

use crate::support::{call, calling, client_of, open, serve, soon};

#[derive(Default)]
struct Till {
    paid: AtomicU32,
}

fn is_large(_: &RunContext<Till>, amount: &u32) -> bool {
    *amount > 10
}

/// Pays money back.
#[tool(approval = is_large)]
fn refund(ctx: &RunContext<Till>, amount: u32) -> u32 {
    ctx.deps.paid.fetch_add(amount, SeqCst) + amount
}

/// Asks for approval from inside.
#[tool]
fn tip(ctx: &RunContext<Till>) -> Result<(), ToolError> {
    ctx.require_approval()?;
    ctx.deps.paid.fetch_add(1, SeqCst);
    Ok(())
}

/// Fails with a secret.
#[tool]
fn query() -> anyhow::Result<()> {
    anyhow::bail!("the password sesame was refused")
}

fn shop(till: &Arc<Till>) -> McpServer<Till> {
    McpServer::<Till>::with_deps("shop", "1", till.clone()).tool(refund {}).tool(tip {})
}

#[tokio::test]
async fn without_an_approver_only_calls_that_need_no_approval_run() {
    let till = Arc::default();
    let client = client_of(shop(&till)).await;
    assert_eq!(call(&client, "refund", json!({"amount": 5})).await.unwrap(), "5");
    for (name, arguments) in [("refund", json!({"amount": 50})), ("tip", json!({}))] {
        assert!(
            call(&client, name, arguments)
                .await
                .unwrap_err()
                .to_string()
                .contains("needs an approval")
        );
    }
    assert_eq!(till.paid.load(SeqCst), 5);
}

#[tokio::test]
async fn the_approver_decides_on_each_call() {
    let till = Arc::default();
    let server = shop(&till)
        .approver(|name, arguments| async move { name == "refund" && arguments["amount"] == 20 });
    let client = client_of(server).await;
    assert_eq!(call(&client, "refund", json!({"amount": 20})).await.unwrap(), "20");
    call(&client, "refund", json!({"amount": 30})).await.unwrap_err();
    assert_eq!(till.paid.load(SeqCst), 20);
}

#[tokio::test]
async fn an_agent_is_served_as_a_tool() {
    let model = FunctionModel::new(|request| {
        Ok(Response::text(request.messages()[0].text().to_uppercase()))
    });
    let agent: Agent = Agent::builder().model(model).build().unwrap();
    let client =
        client_of(McpServer::new("crier", "1").tool(agent.as_tool("shout", "Shouts."))).await;
    assert_eq!(call(&client, "shout", json!({"prompt": "hello"})).await.unwrap(), "HELLO");
}

#[tokio::test]
async fn a_served_agent_cannot_make_a_call_that_needs_approval() {
    let till = Arc::default();
    let model = ScriptedModel::new([Response::call("refund", json!({"amount": 50}))]);
    let agent = Agent::<Till>::builder().model(model).tool(refund {}).build().unwrap();
    let client = client_of(
        shop(&till).tool(agent.as_tool("help", "Helps.")).approver(|_, _| async { true }),
    )
    .await;
    let error = call(&client, "help", json!({"prompt": "Refund me."})).await.unwrap_err();
    assert!(error.to_string().contains("needs an approval"), "{error}");
    assert_eq!(till.paid.load(SeqCst), 0);
}

/// Pays, and then fails.
#[tool]
fn pay_and_fail(ctx: &RunContext<Till>, panics: bool) -> anyhow::Result<()> {
    ctx.deps.paid.fetch_add(1, SeqCst);
    assert!(!panics);
    anyhow::bail!("the receipt was lost")
}

#[tokio::test]
async fn a_call_that_fails_after_its_effect_is_not_made_again() {
    let small_then_large =
        [1, 50].map(|amount| Response::call("refund", json!({ "amount": amount })));
    let model = FunctionModel::new(move |request| {
        Ok(small_then_large[request.messages().len() / 2].clone())
    });
    let pausing = Agent::<Till>::builder().model(model).tool(refund {}).build().unwrap();
    let calls = [
        ("pay_and_fail", json!({"panics": false})),
        ("pay_and_fail", json!({"panics": true})),
        ("help", json!({"prompt": "Refund me."})),
    ];
    for call in calls {
        let till = Arc::default();
        let client =
            client_of(shop(&till).tool(pay_and_fail {}).tool(pausing.as_tool("help", "Helps.")))
                .await;
        let agent = calling(client.toolset(), [call.clone(), call.clone(), call.clone(), call]);
        let failed = agent.run("Go.").await.unwrap_err();
        assert_eq!(till.paid.load(SeqCst), 1, "{failed}");

        let paused = agent.resume(failed.into_state().unwrap(), ()).await.unwrap_err();
        assert_eq!(paused.state().unwrap().pending()[0].waiting, Waiting::Interrupted);
    }
}

#[tokio::test]
async fn a_call_that_times_out_on_either_side_is_not_made_again() {
    let (short, long) = (std::time::Duration::from_millis(500), std::time::Duration::from_secs(60));
    for (at_server, at_client) in [(short, long), (long, short)] {
        let till = Arc::<Till>::default();
        let pay = |ctx: RunContext<Till>, _: serde_json::Value| {
            ctx.deps.paid.fetch_add(1, SeqCst);
            std::future::pending::<Result<(), ToolError>>()
        };
        let pay =
            Tool::from_schema("pay", "Pays.", json!({"type": "object"}), pay).timeout(at_server);
        let tools = client_of(shop(&till).tool(pay))
            .await
            .toolset()
            .map(move |tool| tool.timeout(at_client));
        let error =
            calling(tools, [("pay", json!({})), ("pay", json!({}))]).run("Go.").await.unwrap_err();
        assert_eq!(error.state().unwrap().pending()[0].waiting, Waiting::Interrupted);
        assert!(till.paid.load(SeqCst) <= 1);
    }
}

#[tokio::test]
async fn slow_calls_hold_up_no_other() {
    const SLOW: usize = 100;
    // No call returns before all have arrived.
    let barrier = Arc::new(tokio::sync::Barrier::new(SLOW));
    let meet = Tool::from_schema(
        "meet",
        "Waits.",
        json!({"type": "object"}),
        move |_, _: serde_json::Value| {
            let barrier = barrier.clone();
            async move { Ok(barrier.wait().await.is_leader()) }
        },
    );
    let client = client_of(McpServer::new("slow", "1").tool(meet)).await;
    soon(futures_util::future::try_join_all((0..SLOW).map(|_| call(&client, "meet", "{}"))))
        .await
        .unwrap();
}

#[tokio::test]
async fn the_cause_of_a_failure_is_revealed_only_on_request() {
    let server = || McpServer::new("database", "1").tool(query {});
    for (server, is_revealed) in [(server(), false), (server().reveal_errors(), true)] {
        let error =
            call(&client_of(server).await, "query", json!({})).await.unwrap_err().to_string();
        assert!(
            error.contains("`query` failed") && error.contains("sesame") == is_revealed,
            "{error}"
        );
    }
}

#[tokio::test]
async fn a_cancelled_call_stops_its_tool() {
    let (running, mut started) = mpsc::unbounded_channel();
    let wait = Tool::from_schema(
        "wait",
        "Waits.",
        json!({"type": "object"}),
        move |_, _: serde_json::Value| {
            let (alive, dropped) = tokio::sync::oneshot::channel::<()>();
            running.send(dropped).unwrap();
            async move {
                let _alive = alive;
                std::future::pending::<()>().await;
                Ok(())
            }
        },
    );
    let client = client_of(McpServer::new("slow", "1").tool(wait)).await;
    let dropped = tokio::select! {
        result = call(&client, "wait", json!({})) => panic!("{result:?}"),
        dropped = started.recv() => dropped.unwrap(),
    };
    soon(dropped).await.unwrap_err();
}

#[tokio::test]
async fn mistakes_are_reported_before_serving() {
    let twice = McpServer::new("twice", "1").tool(query {}).tool(query {});
    assert!(
        twice.listen(open()).await.unwrap_err().to_string().contains("two tools are named `query`")
    );
    let empty = McpServer::new("open", "1").listen(HttpOptions::port(0).bearer_token(""));
    assert_eq!(empty.await.unwrap_err().kind(), ErrorKind::Config);
}

#[tokio::test]
async fn a_server_has_no_token_only_by_choice() {
    let error = McpServer::new("open", "1").listen(HttpOptions::port(0)).await.unwrap_err();
    assert!(
        error.kind() == ErrorKind::Config && error.to_string().contains("without_token"),
        "{error}"
    );
}

#[tokio::test]
async fn a_token_is_required_once_set() {
    let url =
        serve(McpServer::new("locked", "1"), HttpOptions::port(0).bearer_token("sesame")).await;
    for connector in [McpClient::http(&url), McpClient::http(&url).bearer_token("barley")] {
        let error = connector.connect().await.unwrap_err().to_string();
        assert!(error.contains("`bearer_token`") && !error.contains("barley"), "{error}");
    }
    McpClient::http(&url).bearer_token("sesame").connect().await.unwrap();
}

#[tokio::test]
async fn it_listens_on_loopback_and_refuses_web_pages_and_unknown_hosts() {
    let url = serve(McpServer::new("local", "1"), open().allow_host("tools.test")).await;
    assert!(url.starts_with("http://127.0.0.1:"));
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let cases = [
        ("origin", "http://page.test", true),
        ("host", "page.test", true),
        ("host", "tools.test", false),
    ];
    for (header, value, is_refused) in cases {
        let status = client.post(&url).header(header, value).send().await.unwrap().status();
        assert_eq!(status == 403, is_refused, "{header}: {value} gave {status}");
    }
}

#[tokio::test]
async fn attachments_data_and_plain_failures_cross_unchanged() {
    fn chart() -> typed_agent::ToolOutput {
        typed_agent::ToolOutput::json(json!({"points": 2}))
            .image("image/png", b"PNG")
            .file("application/pdf", b"PDF")
    }
    /// Draws.
    #[tool]
    fn draw(name: &str) -> Result<typed_agent::ToolOutput, ToolError> {
        if name == "sales" {
            Ok(chart())
        } else {
            Err(ToolError::failed("There is no such chart."))
        }
    }
    let client = client_of(McpServer::new("charts", "1").tool(draw {})).await;
    let draw = crate::support::tool(&client, "draw").await;
    assert_eq!(draw.run(RunContext::new(()), r#"{"name": "sales"}"#).await.unwrap(), chart());
    let error = draw.run(RunContext::new(()), r#"{"name": "costs"}"#).await.unwrap_err();
    assert_eq!(error.failure_message(), Some("There is no such chart."));
}
