//! Agents as tools, at any depth.

use std::sync::{Arc, Mutex};

use serde_json::json;
use typed_agent::model::{Finish, Response};
use typed_agent::run::{Action, Record, Waiting};
use typed_agent::testing::{FunctionModel, ScriptedModel};
use typed_agent::{Agent, Error, ErrorKind, RunContext, RunState, tool};

use crate::support::{assert_mentions, results};

type Outbox = Mutex<Vec<String>>;

/// Writes a draft.
#[tool]
fn draft(ctx: RunContext<Outbox>) {
    ctx.deps.lock().unwrap().push("draft".into());
}

/// Sends a mail.
#[tool(approval)]
fn send(ctx: RunContext<Outbox>, to: String) -> String {
    ctx.deps.lock().unwrap().push(to.clone());
    to
}

/// Makes these calls one after the other, and answers with the last result.
fn calling(calls: Vec<Response>) -> typed_agent::AgentBuilder<Outbox> {
    Agent::builder().model(FunctionModel::new(move |request| {
        let next = calls.get(request.messages().len() / 2).cloned();
        Ok(next.unwrap_or_else(|| Response::text(*results(request.messages()).last().unwrap())))
    }))
}

fn delegate(name: &str) -> Response {
    Response::call(name, json!({"prompt": "go"}))
}

fn office() -> Agent<Outbox> {
    let mails = ["ann", "bob"].map(|to| Response::call("send", json!({"to": to})));
    let clerk = calling([&[Response::call("draft", "{}")], &mails[..]].concat())
        .tool(draft {})
        .tool(send {});
    let manager =
        calling(vec![delegate("clerk")]).tool(clerk.build().unwrap().as_tool("clerk", "Mails."));
    calling(vec![delegate("manager")])
        .tool(manager.build().unwrap().as_tool("manager", "Manages."))
        .build()
        .unwrap()
}

fn stored(error: Error) -> RunState {
    serde_json::from_value(json!(error.state().unwrap())).unwrap()
}

#[tokio::test]
async fn a_call_deep_inside_pauses_the_run_and_nothing_is_repeated() {
    let (agent, outbox) = (office(), Arc::new(Outbox::default()));
    let mut state = stored(agent.run_with("go", outbox.clone()).await.unwrap_err());
    let [pending] = &state.pending()[..] else { panic!("one call waits") };
    assert_eq!(
        (&pending.path[..], &*pending.call.name),
        (&["manager".to_owned(), "clerk".to_owned()][..], "send")
    );
    assert_eq!((pending.waiting, &*pending.call.arguments), (Waiting::Approval, r#"{"to":"ann"}"#));
    assert_eq!(
        agent.resume(state.clone(), outbox.clone()).await.unwrap_err().kind(),
        ErrorKind::Paused
    );

    state.approve(&pending.call.id).unwrap();
    assert!(state.approve(&pending.call.id).is_err());
    let mut state = stored(agent.resume(state, outbox.clone()).await.unwrap_err());
    state.edit(&state.pending()[0].call.id, json!({"to": "cy"})).unwrap();
    let run = agent.resume(state, outbox.clone()).await.unwrap();
    assert_eq!(*outbox.lock().unwrap(), ["draft", "ann", "cy"]);
    assert_eq!((&*run.output, run.usage.requests, run.usage.tool_calls), ("cy", 8, 5));
}

#[tokio::test]
async fn two_calls_of_one_agent_wait_under_ids_of_their_own() {
    let clerk =
        calling(vec![Response::call("send", json!({"to": "ann"}))]).tool(send {}).build().unwrap();
    let twice = delegate("clerk").and_call("clerk", json!({"prompt": "again"}));
    let (agent, outbox) = (
        calling(vec![twice]).tool(clerk.as_tool("clerk", "Mails.")).build().unwrap(),
        Arc::new(Outbox::default()),
    );
    let mut state = stored(agent.run_with("go", outbox.clone()).await.unwrap_err());
    let pending = state.pending();
    state.deny(&pending[0].call.id, "No.").unwrap();
    state.approve(&pending[1].call.id).unwrap();
    let run = agent.resume(state, outbox.clone()).await.unwrap();
    assert_eq!(results(&run.messages), ["The call was denied: No.", "ann"]);
}

#[tokio::test]
async fn a_child_that_gives_up_is_a_failure_that_the_parent_reads() {
    let cut = Response::text("I ha").with_finish(Finish::Length);
    let clerk = calling(vec![Response::call("draft", "{}"), cut]).tool(draft {}).build().unwrap();
    let cut = Response::text("It ha").with_finish(Finish::Length);
    let manager = calling(vec![delegate("clerk"), cut])
        .tool(clerk.as_tool("clerk", "Mails."))
        .build()
        .unwrap();
    let agent = calling(vec![delegate("manager")])
        .tool(manager.as_tool("manager", "Manages."))
        .build()
        .unwrap();
    assert_mentions(
        agent.run_with("go", Outbox::default()).await.unwrap().output,
        &["gave up", "token limit", "draft"],
    );
}

#[tokio::test]
async fn a_child_that_lost_its_model_goes_on_where_it_was() {
    let outbox = Arc::new(Outbox::default());
    let with = |replies: Vec<Response>| {
        let clerk = Agent::<Outbox>::builder()
            .model(ScriptedModel::new(replies))
            .tool(draft {})
            .build()
            .unwrap();
        calling(vec![delegate("clerk")]).tool(clerk.as_tool("clerk", "Mails.")).build().unwrap()
    };
    let state = stored(
        with(vec![Response::call("draft", "{}")]).run_with("go", outbox.clone()).await.unwrap_err(),
    );
    assert_eq!(
        with(vec![Response::text("Done.")]).resume(state, outbox.clone()).await.unwrap().output,
        "Done."
    );
    assert_eq!(*outbox.lock().unwrap(), ["draft"]);
}

/// The innermost action that an engine can do next.
fn next_action(state: &RunState) -> Result<Action, Error> {
    let action = state.next()?;
    let Action::Call(calls) = &action else { return Ok(action) };
    let Some(place) = state.places(calls[0]).pop() else { return Ok(action) };
    Ok(match state.inner(&place).map(next_action) {
        Some(Ok(inner)) if inner != Action::Finish => Action::Inner(place, Box::new(inner)),
        _ => action,
    })
}

#[tokio::test]
async fn an_engine_drives_inner_runs_one_effect_at_a_time() {
    let (agent, outbox) = (office(), Arc::new(Outbox::default()));
    let mut state = agent.run_with("go", outbox.clone()).begin().unwrap();
    loop {
        let (sent, requests) = (outbox.lock().unwrap().len(), state.usage().requests);
        let records = match next_action(&state) {
            Ok(Action::Finish) => break,
            Ok(action) => {
                agent.resume(state.clone(), outbox.clone()).perform(action).await.unwrap()
            }
            Err(_) => {
                let call_id = state.pending().remove(0).call.id;
                vec![Record::Decided { call_id, decision: typed_agent::run::Decision::Approve }]
            }
        };
        records.into_iter().for_each(|record| state.apply(record).unwrap());
        assert!(
            outbox.lock().unwrap().len() - sent + (state.usage().requests - requests) as usize <= 1
        );
    }
    assert_eq!(
        (outbox.lock().unwrap().len(), state.usage().requests, state.usage().tool_calls),
        (3, 8, 5)
    );
}
