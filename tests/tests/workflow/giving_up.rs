//! What the outer model reads of work that stopped further in.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use typed_agent::model::Response;
use typed_agent::testing::{FunctionModel, ScriptedModel};
use typed_agent::{Agent, AgentBuilder, ErrorKind, Tool, ToolError, agent, step, tool, workflow};
use typed_agent_tests::support::assert_mentions;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Order {}

#[derive(Deserialize, JsonSchema)]
struct Wish {
    prompt: String,
}

/// Charges the card.
#[tool]
fn charge() {}

/// Ships the goods.
#[tool(approval)]
fn ship() {}

#[agent(state = Order, tools = [charge, ship])]
struct Seller;

#[step(state = Order)]
fn reserve() {}

#[step(state = Order)]
fn insure() -> Result<(), ToolError> {
    Err(ToolError::failed("Nobody insures that."))
}

#[workflow(state = Order, steps = [reserve, parallel(Seller, insure)])]
struct Sell;

fn sell() -> Tool {
    let model = ScriptedModel::new([Response::call("charge", "{}"), Response::call("ship", "{}")]);
    let start = |Wish { prompt }| (prompt, Order {});
    Sell::builder().model(model).build().unwrap().as_tool("sell", "Sells.", start, |_| "Sold.")
}

/// Calls the tool once, and repeats its result.
fn caller(tool: Tool) -> AgentBuilder {
    let model = FunctionModel::new(|request| {
        Ok(match request.messages() {
            [_] => Response::call(request.tools()[0].name(), r#"{"prompt": "Go."}"#),
            messages => Response::text(messages.last().unwrap().text()),
        })
    });
    Agent::builder().model(model).tool(tool)
}

fn deputy(agent: AgentBuilder) -> Tool {
    agent.build().unwrap().as_tool("deputy", "Helps.")
}

async fn read_by_caller(tool: Tool) -> String {
    caller(tool).build().unwrap().run("Go.").await.unwrap().output
}

#[tokio::test]
async fn the_calls_of_a_step_that_had_not_finished_are_told() {
    assert_mentions(read_by_caller(sell()).await, &["took effect: reserve, charge."]);
}

#[tokio::test]
async fn a_sub_agent_that_gives_up_tells_what_its_workflow_had_done() {
    let read = read_by_caller(deputy(caller(sell()).request_limit(3))).await;
    assert_mentions(read, &["gave up", "took effect: reserve, charge."]);

    let read = read_by_caller(deputy(caller(sell()).request_limit(1))).await;
    assert_mentions(read, &["gave up", "took effect: perhaps a part of sell."]);
}

#[tokio::test]
async fn a_sub_agent_gives_up_when_one_further_in_spends_its_limit() {
    let endless = || {
        let model = FunctionModel::new(|_| Ok(Response::call("charge", "{}")));
        deputy(Agent::builder().model(model).tool(charge {}))
    };
    for capped in [caller(endless()).request_limit(3), caller(endless()).tool_call_limit(3)] {
        let read = read_by_caller(deputy(capped)).await;
        assert_mentions(read, &["gave up", "took effect: charge, charge", "limit of 3"]);
    }

    // The outermost limit ends the run where it stands, so that a higher one can resume it.
    let outer = caller(deputy(caller(endless()))).request_limit(4).build().unwrap();
    let error = outer.run("Go.").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::LimitExceeded);
    assert_eq!(error.state().unwrap().places(0).len(), 1);
}
