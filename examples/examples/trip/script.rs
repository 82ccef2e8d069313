//! Replies that stand in for a model. The tools, the pricing and the workflow stay real.

use serde_json::json;
use typed_agent::model::Response;
use typed_agent::testing::ScriptedModel;
use typed_agent::workflow::WorkflowBuilder;

use crate::catalogue::Catalogue;
use crate::plan::{Activities, Assembler, Lodging, PlanTrip, Transport, Trip};

pub const REFERENCE_DAYS: &[&[&str]] = &[&["A1", "A6"], &["A2"], &["A3"]];

/// The workflow with scripted proposals, and `assembler` as the assembler's model.
pub fn scripted(assembler: ScriptedModel) -> WorkflowBuilder<Trip, Catalogue> {
    PlanTrip::builder()
        .agent(Transport, |agent| agent.model(proposer("list_transport", &["T1", "T2"])))
        .agent(Lodging, |agent| agent.model(proposer("list_lodging", &["H2", "H1"])))
        .agent(Activities, |agent| {
            agent.model(proposer("list_activities", &["A1", "A6", "A2", "A3"]))
        })
        .agent(Assembler, move |agent| agent.model(assembler.clone()))
}

/// A plan that costs too much, and then the reference case.
pub fn assembler() -> ScriptedModel {
    ScriptedModel::new([
        itinerary("T1", "H2", REFERENCE_DAYS),
        itinerary("T2", "H2", REFERENCE_DAYS),
    ])
}

fn proposer(tool: &str, ids: &[&str]) -> ScriptedModel {
    ScriptedModel::new([
        Response::call(tool, "{}"),
        Response::output(json!({"ids": ids, "reason": "Good value."})),
    ])
}

pub fn itinerary(transport: &str, lodging: &str, days: &[&[&str]]) -> Response {
    let days: Vec<_> =
        days.iter().map(|ids| json!({"plan": "Explore", "activity_ids": ids})).collect();
    Response::output(json!({
        "title": "Three nights in Lisbon",
        "transport_id": transport,
        "lodging_id": lodging,
        "days": days,
        "advice": "Bring shoes for cobbled hills.",
    }))
}
