use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use typed_agent::model::Response;
use typed_agent::{Agent, ErrorKind, Event, Preview};
use typed_agent_tests::server::{Ending, Reply, Server, eventually};

use crate::support::{Sum, add, add_call, chat_delta, events, results, scripted, streamed_text};

#[derive(Debug, Deserialize, JsonSchema, Preview)]
struct Row {
    name: String,
    size: u32,
}

fn output_by_character(json: &str) -> Reply {
    let open = chat_delta(
        json!({"tool_calls": [{"index": 0, "id": "a", "function": {"name": "final_result"}}]}),
    );
    let pieces = json.chars().map(|piece| {
        chat_delta(json!({"tool_calls": [{"index": 0, "function": {"arguments": piece}}]}))
    });
    Reply::events([open].into_iter().chain(pieces).chain(["[DONE]".to_owned()]))
}

#[tokio::test]
async fn a_run_streams_its_calls_retries_and_result() {
    let (builder, _) =
        scripted::<Sum>([add_call(), Response::output("{}"), Response::output(r#"{"total":5}"#)]);
    let mut events =
        events(builder.tool(add {}).build().unwrap().run("go").stream()).await.unwrap();
    use Event::{
        Done, Output, RequestEnd, RequestStart, Retry, ToolArguments, ToolCall, ToolResult,
    };
    events.retain(|event| {
        !matches!(event, RequestStart { .. } | RequestEnd { .. } | ToolArguments { .. })
    });
    assert!(
        matches!(&events[..], [ToolCall(_), ToolResult(_), Output(_), Retry(_), Output(_), Done(run)] if run.output.total == 5),
        "{events:?}"
    );
    assert_eq!(streamed_text(&events), r#"{"total":5}"#);
}

#[tokio::test]
async fn the_preview_grows_and_starts_over_on_a_retry() {
    let wrong = output_by_character(r#"{"value": [{"name": "x"}]}"#);
    let server = Server::scripted([
        wrong,
        output_by_character(r#"{"value": [{"name": "a\ud83d\ude00", "size": 12}]}"#),
    ]);
    let agent = Agent::<(), Vec<Row>>::builder()
        .model(server.model("openai-chat:m").build().unwrap())
        .build()
        .unwrap();
    let (mut stream, mut views) = (agent.run("go").stream(), Vec::new());
    while let Some(event) = stream.next().await {
        if let Event::Done(run) = event.unwrap() {
            assert_eq!((&*run.output[0].name, run.output[0].size), ("a😀", 12));
        }
        views.push(stream.preview().first().map(|row| (row.name.clone(), *row.size)));
    }
    views.dedup();
    let row = |name: &str, size| Some((name.to_owned(), size));
    assert_eq!(
        views,
        [None, row("x", None), None, row("a", None), row("a😀", None), row("a😀", Some(12))]
    );
}

#[tokio::test]
async fn a_slow_consumer_holds_the_server_back_and_dropping_closes_the_connection() {
    let server =
        Server::scripted([
            Reply::events([chat_delta(json!({"content": "x".repeat(4096)}))]).then(Ending::Repeat)
        ]);
    let model =
        server.model("openai-chat:m").silence_timeout(Duration::from_secs(1)).build().unwrap();
    let mut stream =
        Agent::<(), String>::builder().model(model).build().unwrap().run("go").stream();
    stream.next().await.unwrap().unwrap();
    // The server stops once the sockets' buffers are full, and waiting is not its silence.
    tokio::time::sleep(Duration::from_millis(1200)).await;
    let mut sent = 0;
    while std::mem::replace(&mut sent, server.bytes_sent()) != sent {
        assert!(sent < 64 << 20);
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    for _ in 0..100 {
        stream.next().await.unwrap().unwrap();
    }
    drop(stream);
    eventually("the connection closes", || server.connections() == 0).await;
}

#[tokio::test]
async fn cancelling_keeps_a_history_that_can_be_sent_again() {
    let mut stream =
        scripted::<String>([add_call()]).0.tool(add {}).build().unwrap().run("go").stream();
    while !matches!(stream.next().await.unwrap().unwrap(), Event::ToolCall(_)) {}
    let error = stream.cancel().unwrap_err();
    assert_eq!(
        (error.kind(), results(error.messages())),
        (ErrorKind::Cancelled, vec!["The call was not run."])
    );
}
