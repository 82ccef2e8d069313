//! The events of runs, of agents inside them, and of workflows.

use futures_util::TryStreamExt;
use serde_json::{Value, json};
use typed_agent::model::Response;
use typed_agent::testing::ScriptedModel;
use typed_agent::workflow::WorkflowEvent;
use typed_agent::{ErrorKind, Event, RunContext, ToolError, agent, tool, workflow};

use crate::support::{add, add_call, events, scripted};

/// The `type` of each event, with a series of one type counted once.
fn types(events: impl serde::Serialize) -> Vec<String> {
    let events = json!(events);
    let mut types: Vec<_> = events
        .as_array()
        .unwrap()
        .iter()
        .map(|event| event["type"].as_str().unwrap().to_owned())
        .collect();
    types.dedup();
    types
}

#[tokio::test]
async fn every_step_of_a_run_is_an_event_that_survives_json() {
    /// Works.
    #[tool]
    fn work(ctx: RunContext) {
        ctx.progress("half");
    }
    let agent = scripted::<String>([Response::call("work", "{}"), Response::text("ok")])
        .0
        .tool(work {})
        .build()
        .unwrap();
    let sent = json!(events(agent.run("go").stream()).await.unwrap());
    let received: Vec<Event> = serde_json::from_value(sent.clone()).unwrap();
    assert_eq!(json!(received), sent);
    let turn = [
        "request_start",
        "tool_arguments",
        "request_end",
        "tool_call",
        "tool_progress",
        "tool_result",
    ];
    assert_eq!(
        types(received),
        [&turn[..], &["request_start", "text", "request_end", "done"]].concat()
    );
}

#[tokio::test]
async fn a_pause_is_announced_and_every_call_gets_a_result() {
    /// Asks.
    #[tool]
    async fn ask() -> Result<String, ToolError> {
        Err(ToolError::deferred())
    }
    /// Pays.
    #[tool(approval)]
    fn pay() {}
    let replies = [Response::call("ask", "{}").and_call("pay", "{}"), Response::text("ok")];
    let agent = scripted::<String>(replies).0.tool(ask {}).tool(pay {}).build().unwrap();
    let (mut stream, mut last) = (agent.run("go").stream(), None);
    let error = loop {
        match stream.next().await.unwrap() {
            Ok(event) => last = Some(event),
            Err(error) => break error,
        }
    };
    let (Some(Event::Paused(pending)), ErrorKind::Paused) = (last, error.kind()) else {
        panic!("no pause")
    };
    let mut state = error.into_state().unwrap();
    state.supply(&pending[0].call.id, "blue").unwrap();
    state.deny(&pending[1].call.id, "No.").unwrap();
    let resumed = events(agent.resume(state, ()).stream()).await.unwrap();
    let answered = resumed.iter().filter_map(|event| match event {
        Event::ToolResult(result) => Some(&result.id),
        _ => None,
    });
    assert!(answered.eq(pending.iter().map(|pending| &pending.call.id)));
}

#[tokio::test]
async fn an_inner_agents_events_come_with_their_path() {
    let delegate = |name| Response::call(name, json!({"prompt": "go"}));
    let inner =
        scripted::<String>([Response::text("deep")]).0.build().unwrap().as_tool("inner", "Helps.");
    let middle =
        scripted::<String>([delegate("inner"), Response::text("a")]).0.tool(inner).build().unwrap();
    let outer = scripted::<String>([delegate("middle"), Response::text("b")])
        .0
        .tool(middle.as_tool("middle", "Helps."));
    let all = json!(events(outer.build().unwrap().run("go").stream()).await.unwrap());
    let deep = json!({"type": "nested", "data": {"path": ["middle", "inner"], "calls": ["call_1", "call_1"], "event": {"type": "text", "data": "deep"}}});
    assert!(all.as_array().unwrap().contains(&deep), "{all}");
}

#[tokio::test]
async fn a_workflow_passes_on_its_agents_events() {
    #[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
    struct Sheet {
        answer: Option<String>,
    }
    #[agent(state = Sheet, output_key = answer, tools = [add])]
    struct Pupil;
    #[workflow(state = Sheet, steps = [Pupil])]
    struct Exam;

    let exam = Exam::builder()
        .model(ScriptedModel::new([add_call(), Response::text("5")]))
        .build()
        .unwrap();
    let sent: Vec<_> = exam.run("go", Sheet::default()).stream().try_collect().await.unwrap();
    let received: Vec<WorkflowEvent<Sheet>> = serde_json::from_value(json!(sent)).unwrap();
    assert_eq!(types(&received), ["step_started", "agent", "step_finished", "done"]);
    let inner: Vec<Value> = received.iter().map(|event| json!(event)["data"].clone()).collect();
    assert!(
        inner.iter().any(|data| data["author"] == "Pupil"
            && data["event"] == json!({"type": "text", "data": "5"}))
    );
}
