//! The samples hold what release 0.1 stored. They are never edited: a new format gets new ones.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use typed_agent::model::Response;
use typed_agent::testing::ScriptedModel;
use typed_agent::workflow::Checkpoint;
use typed_agent::{Message, ModelRetry, RunState, agent, step, tool, workflow};

use crate::support::results;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Case {
    notes: u32,
    reply: Option<Receipt>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Receipt {
    paid: u32,
}

/// Finds an order's price.
#[tool]
fn price(order: &str) -> Result<u32, ModelRetry> {
    (order == "A7").then_some(90).ok_or(ModelRetry::new("No such order."))
}

/// Refunds money.
#[tool(approval)]
fn refund(amount: u32) -> String {
    format!("refunded {amount}")
}

#[agent(state = Case, output = Receipt, output_key = reply, tools = [price, refund], token_limit = 9000)]
struct Clerk;

#[step(state = Case, writes = [notes])]
fn note(notes: u32) -> u32 {
    notes + 1
}

#[workflow(state = Case, steps = [note, Clerk])]
struct Complaint;

const RUN: &str = include_str!("../../data/run-state-1.json");

fn closing() -> ScriptedModel {
    ScriptedModel::new([Response::output(json!({"paid": 90}))])
}

#[test]
fn messages_are_written_back_as_they_were() {
    let stored = &RUN.parse::<Value>().unwrap()["messages"];
    assert_eq!(json!(Vec::<Message>::deserialize(stored).unwrap()), *stored);
}

#[tokio::test]
async fn a_paused_run_goes_on() {
    let mut state: RunState = serde_json::from_str(RUN).unwrap();
    state.approve(&state.pending()[0].call.id).unwrap();
    let run = Clerk::builder().model(closing()).build().unwrap().resume(state, ()).await.unwrap();
    assert_eq!(results(&run.messages)[..4], ["No such order.", "90", "90", "refunded 90"]);
    assert_eq!((run.output, run.usage.requests), (Receipt { paid: 90 }, 4));
}

#[tokio::test]
async fn a_paused_workflow_goes_on() {
    let mut checkpoint: Checkpoint =
        serde_json::from_str(include_str!("../../data/checkpoint-1.json")).unwrap();
    for (_, run) in checkpoint.paused() {
        run.approve(&run.pending()[0].call.id).unwrap();
    }
    let done = Complaint::builder()
        .model(closing())
        .build()
        .unwrap()
        .resume(checkpoint, ())
        .unwrap()
        .await
        .unwrap();
    assert_eq!((done.state.notes, done.state.reply), (1, Some(Receipt { paid: 90 })));
}
