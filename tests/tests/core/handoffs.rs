//! A conversation that moves between agents.

use std::sync::Mutex;

use serde_json::json;
use typed_agent::model::Response;
use typed_agent::testing::ScriptedModel;
use typed_agent::{
    Agent, ErrorKind, Event, Hook, Message, Provides, RunContext, ToolError, agent, tool,
};

use crate::support::{assert_mentions, events, results};

#[derive(Default, Provides)]
struct Shop {
    #[provides]
    refunds: Mutex<Vec<u32>>,
}

/// Refunds money.
#[tool(approval)]
fn refund(ctx: RunContext<Mutex<Vec<u32>>>, eur: u32) {
    ctx.deps.lock().unwrap().push(eur);
}

/// Finds out who can help.
#[agent(deps = Shop, instructions = "Sort.", handoffs = [Billing, TechSupport], request_limit = 6)]
struct Triage;

/// Handles charges and refunds.
#[agent(deps = Mutex<Vec<u32>>, instructions = "Bill.", tools = [refund], required_tools = [refund], handoffs = [Farewell])]
struct Billing;

/// Fixes devices.
#[agent(deps = Shop, instructions = "Fix.", handoffs = [Triage], request_limit = 100)]
struct TechSupport;

#[agent(instructions = "Wave.")]
struct Farewell;

fn to(agent: &str) -> Response {
    Response::call(format!("transfer_to_{agent}"), "{}")
}

fn desk(replies: impl IntoIterator<Item = Response>) -> (Agent<Shop>, ScriptedModel) {
    let model = ScriptedModel::new(replies);
    (Triage::builder().model(model.clone()).build().unwrap(), model)
}

fn instructions(model: &ScriptedModel) -> Vec<String> {
    model.requests().into_iter().map(|request| request.instructions).collect()
}

#[tokio::test]
async fn a_target_goes_on_under_its_own_instructions_and_may_hand_back() {
    let (agent, model) = desk([to("tech_support"), to("triage"), Response::text("Which?")]);
    let all = events(agent.run_with("Help.", Shop::default()).instructions("Be kind.").stream())
        .await
        .unwrap();
    let handed: Vec<_> = all
        .iter()
        .filter(|event| matches!(event, Event::HandedOff(_)))
        .map(|event| json!(event)["data"].clone())
        .collect();
    assert_eq!(handed, ["TechSupport", "Triage"]);
    assert!(matches!(all.last(), Some(Event::Done(run)) if run.agent == "Triage"));
    assert_eq!(
        instructions(&model),
        ["Sort.", "Fix.", "Sort."].map(|own| format!("{own}\n\nBe kind."))
    );
    assert_mentions(
        model.requests()[0].tools[0].description(),
        &["Billing", "Handles charges and refunds."],
    );
}

#[tokio::test]
async fn a_target_has_its_own_rules_and_deps_also_after_a_pause() {
    let call = Response::call("refund", json!({"eur": 9}));
    let (agent, model) = desk([
        to("billing"),
        Response::text("Early."),
        call,
        to("farewell"),
        Response::text("Bye."),
    ]);
    let shop = std::sync::Arc::new(Shop::default());
    let paused = agent.run_with("Refund.", shop.clone()).await.unwrap_err();
    let mut state: typed_agent::RunState = serde_json::from_value(json!(paused.state())).unwrap();
    state.approve(&state.pending()[0].call.id).unwrap();
    let run = agent.resume(state, shop.clone()).await.unwrap();
    assert_eq!(
        (&*run.agent, &*run.output, &shop.refunds.lock().unwrap()[..]),
        ("Farewell", "Bye.", &[9][..])
    );
    assert_eq!(instructions(&model), ["Sort.", "Bill.", "Bill.", "Bill.", "Wave."]);
}

#[tokio::test]
async fn the_next_turn_goes_to_whoever_is_in_charge() {
    let (agent, model) =
        desk([to("tech_support"), Response::text("Restart it."), Response::text("Good.")]);
    let first = agent.run_with("It hangs.", Shop::default()).await.unwrap();
    let second =
        agent.run_with("It works.", Shop::default()).history(first.messages).await.unwrap();
    assert_eq!(
        (&*second.agent, instructions(&model).pop().unwrap()),
        ("TechSupport", "Fix.".into())
    );
}

#[tokio::test]
async fn a_circle_ends_at_the_first_agents_limit_and_one_transfer_counts_in_a_turn() {
    let (agent, _) = desk((0..9).flat_map(|_| [to("tech_support"), to("triage")]));
    let error = agent.run_with("Help.", Shop::default()).await.unwrap_err();
    assert_eq!((error.kind(), error.usage().requests), (ErrorKind::LimitExceeded, 6));

    let (agent, _) =
        desk([to("tech_support").and_call("transfer_to_billing", "{}"), Response::text("Yes?")]);
    let run = agent.run_with("Help.", Shop::default()).await.unwrap();
    assert_eq!(run.agent, "TechSupport");
    assert_mentions(results(&run.messages)[1], &["Not transferred"]);
}

#[tokio::test]
async fn a_target_can_have_another_model_and_a_filtered_history() {
    struct LastMessageOnly;
    impl Hook<Shop> for LastMessageOnly {
        async fn rewrite_history(
            &self,
            _: &RunContext<Shop>,
            all: &[Message],
        ) -> Result<Option<Vec<Message>>, ToolError> {
            Ok(all
                .iter()
                .rposition(|message| matches!(message, Message::User { .. }))
                .map(|last| all[last..].to_vec()))
        }
    }
    let (first, own) = (
        ScriptedModel::new([to("tech_support"), Response::text("Back.")]),
        ScriptedModel::new([to("triage")]),
    );
    let for_target = own.clone();
    let builder = Triage::builder().model(first.clone());
    let agent = builder
        .target(TechSupport, move |tech| tech.model(for_target.clone()).hook(LastMessageOnly))
        .build()
        .unwrap();
    let secret = [Message::user("My PIN is 4471."), Message::assistant("Noted.")];
    agent.run_with("It hangs.", Shop::default()).history(secret).await.unwrap();
    assert_eq!(own.requests()[0].messages[0].text(), "It hangs.");
    assert_eq!(first.requests()[1].messages[0].text(), "My PIN is 4471.");
}
