//! What a user interface or a debugger can learn of a run.

use serde_json::{Value, json};
use typed_agent::model::{Response, inspect};
use typed_agent::{Agent, Event};
use typed_agent_tests::server::{Reply, Server};

use crate::support::{events, scripted};

#[tokio::test]
async fn requests_are_reported_only_under_inspect() {
    let chunk = json!({"choices": [{"delta": {"content": "Hi"}, "finish_reason": "stop"}]});
    let server = Server::scripted([Reply::events([chunk.to_string(), "[DONE]".into()])]);
    let model = server.model("openai-chat:mock").build().unwrap();
    let agent: Agent = Agent::builder().model(model).instructions("Be brief.").build().unwrap();

    let seen = inspect(events(agent.run("Hello").stream())).await.unwrap();
    let [_, Event::Request(request), Event::RequestBody(body), ..] = &seen[..] else {
        panic!("{seen:?}")
    };
    assert_eq!(request["instructions"], "Be brief.");
    assert_eq!(body.parse::<Value>().unwrap(), server.seen()[0].body);

    let seen = events(agent.run("Hello").stream()).await.unwrap();
    assert!(!json!(seen).to_string().contains("Be brief."));
}

#[tokio::test]
async fn two_runs_of_one_sub_agent_are_told_apart() {
    let inner = scripted::<String>(["a", "b"].map(Response::text)).0.build().unwrap();
    let task = json!({"prompt": "go"});
    let replies = [Response::call("ask", &task).and_call("ask", &task), Response::text("ok")];
    let agent = scripted::<String>(replies).0.tool(inner.as_tool("ask", "Asks.")).build().unwrap();
    assert_eq!(agent.tools().map(|tool| tool.name()).collect::<Vec<_>>(), ["ask"]);

    let (mut started, mut nested) = (Vec::new(), Vec::new());
    for event in events(agent.run("go").stream()).await.unwrap() {
        match event {
            Event::ToolCall(call) => started.push(vec![call.id]),
            Event::Nested { calls, event, .. } if matches!(*event, Event::Text(_)) => {
                nested.push(calls)
            }
            _ => {}
        }
    }
    nested.sort();
    assert_eq!((started.len(), &nested), (2, &started));
}

#[tokio::test]
async fn any_output_has_a_preview_in_json() {
    let cut_off = Response::output(r#"{"value": [{"a": [1, true, {}], "b": "unfini"#);
    let replies = [cut_off, Response::output(r#"{"value": [{"c": ""}]}"#)];
    let agent = scripted::<Vec<Value>>(replies).0.build().unwrap();
    let (mut stream, mut previews) = (agent.run("go").stream(), Vec::new());
    while let Some(event) = stream.next().await {
        if let Event::Output(_) = event.unwrap() {
            previews.push(stream.preview_json().clone());
        }
    }
    assert_eq!(previews, [json!([{"a": [1, true, {}], "b": "unfini"}]), json!([{"c": ""}])]);
}
