use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Barrier;
use typed_agent::model::Response;
use typed_agent::testing::ScriptedModel;
use typed_agent::workflow::{LoopEnd, WorkflowBuilder, WorkflowResult};
use typed_agent::{AgentBuilder, RunContext};

use crate::PARTY;
use crate::catalogue::Catalogue;
use crate::plan::{Activities, Day, Itinerary, Lodging, Proposal, Transport, Trip};
use crate::pricing::price;
use crate::script::{REFERENCE_DAYS, assembler, itinerary, scripted};

async fn run(workflow: WorkflowBuilder<Trip, Catalogue>) -> WorkflowResult<Trip> {
    let trip = Trip { party: PARTY, ..Trip::default() };
    workflow.build().unwrap().run_with("A short break", trip, Catalogue::lisbon()).await.unwrap()
}

async fn assemble(replies: impl IntoIterator<Item = Response>) -> WorkflowResult<Trip> {
    run(scripted(ScriptedModel::new(replies))).await
}

fn ending(result: &WorkflowResult<Trip>) -> (LoopEnd, u32) {
    (result.loops[0].end, result.loops[0].passes)
}

#[tokio::test]
async fn the_reference_case_costs_800() {
    let result = assemble([itinerary("T2", "H2", REFERENCE_DAYS)]).await;

    assert_eq!(ending(&result), (LoopEnd::Exited, 1));
    let verdict = result.state.verdict.unwrap().to_string();
    assert!(verdict.ends_with("192 + 294 + 314 = 800 EUR of 900 EUR, accepted"), "{verdict}");
}

#[test]
fn an_activity_listed_twice_counts_once() {
    let day = Day { plan: String::new(), activity_ids: vec!["A1".into()] };
    let (title, advice) = Default::default();
    let plan = Itinerary {
        title,
        transport_id: "T3".into(),
        lodging_id: "H3".into(),
        days: vec![day; 2],
        advice,
    };

    let outcome = price(&RunContext::new(Catalogue::lisbon()), &PARTY, &plan);

    assert!(outcome.exits_loop);
    assert_eq!(outcome.value.0.activities_eur, 2 * 25);
}

#[tokio::test]
async fn an_unknown_id_is_never_accepted() {
    let result = assemble(vec![itinerary("T3", "H3", &[&["A99"]]); 3]).await;

    assert_eq!(ending(&result), (LoopEnd::Exhausted, 3));
    let verdict = result.state.verdict.unwrap();
    assert!(verdict.total_eur() < PARTY.budget_eur);
    assert_eq!(verdict.errors, [r#"unknown activity id "A99""#]);
}

#[tokio::test]
async fn a_replan_is_told_what_to_cut_and_succeeds() {
    let model = assembler();
    let result = run(scripted(model.clone())).await;

    let requests = model.requests();
    assert!(!requests[0].instructions.contains("cut at least"));
    assert!(requests[1].instructions.contains("cut at least 128 EUR"));
    assert_eq!(ending(&result), (LoopEnd::Exited, 2));
    assert_eq!(result.state.advice, None);
}

#[tokio::test]
async fn three_failures_end_the_loop_without_a_plan() {
    let result = assemble(vec![itinerary("T1", "H1", REFERENCE_DAYS); 4]).await;

    assert_eq!(ending(&result), (LoopEnd::Exhausted, 3));
    assert_eq!(result.state.verdict.unwrap().objection().unwrap(), "cut at least 389 EUR");
}

#[tokio::test]
async fn the_three_proposers_overlap_in_time() {
    // No proposer can finish until all three are under way.
    let barrier = Arc::new(Barrier::new(3));
    let meet = move |agent: AgentBuilder<Catalogue, Proposal>| {
        let barrier = Arc::clone(&barrier);
        agent.validator_async(move |_, proposal| {
            let barrier = Arc::clone(&barrier);
            async move {
                barrier.wait().await;
                Ok(proposal)
            }
        })
    };
    let workflow = scripted(assembler())
        .agent(Transport, meet.clone())
        .agent(Lodging, meet.clone())
        .agent(Activities, meet);

    tokio::time::timeout(Duration::from_secs(10), run(workflow))
        .await
        .expect("the proposers ran one by one");
}
