//! The state, the agents and the wiring. Models choose ids; only code sees to the sums.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use typed_agent::{agent, workflow};

use crate::catalogue::{Catalogue, list_activities, list_lodging, list_transport};
use crate::pricing::{Verdict, price};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Trip {
    pub party: Party,
    pub transport: Option<Proposal>,
    pub lodging: Option<Proposal>,
    pub activities: Option<Proposal>,
    pub itinerary: Option<Itinerary>,
    pub verdict: Option<Verdict>,
    pub advice: Option<String>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Party {
    pub travellers: u32,
    pub nights: u32,
    pub budget_eur: u32,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Proposal {
    /// Ids from the catalogue, the best first.
    #[schemars(length(min = 1, max = 6))]
    pub ids: Vec<String>,
    /// Why, in one sentence.
    pub reason: String,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Itinerary {
    pub title: String,
    /// One id from the proposed transport.
    pub transport_id: String,
    /// One id from the proposed lodging.
    pub lodging_id: String,
    #[schemars(length(min = 1, max = 7))]
    pub days: Vec<Day>,
    /// A tip for the travellers.
    pub advice: String,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Day {
    pub plan: String,
    /// Ids from the proposed activities.
    #[schemars(length(max = 4))]
    pub activity_ids: Vec<String>,
}

#[agent(
    state = Trip, deps = Catalogue, output = Proposal, output_key = transport,
    tools = [list_transport], required_tools = [list_transport],
    instructions = "Propose transport to {deps.city} from the catalogue, for this party: {party}",
)]
pub struct Transport;

#[agent(
    state = Trip, deps = Catalogue, output = Proposal, output_key = lodging,
    tools = [list_lodging], required_tools = [list_lodging],
    instructions = "Propose lodging in {deps.city} from the catalogue, for this party: {party}",
)]
pub struct Lodging;

#[agent(
    state = Trip, deps = Catalogue, output = Proposal, output_key = activities,
    tools = [list_activities], required_tools = [list_activities],
    instructions = "Propose activities in {deps.city} from the catalogue, for this party: {party}",
)]
pub struct Activities;

#[agent(
    state = Trip, deps = Catalogue, output = Itinerary, output_key = itinerary,
    tools = [list_transport, list_lodging, list_activities],
    instructions = "Assemble an itinerary in {deps.city} for this party: {party}\n\
        Transport: {transport}\nLodging: {lodging}\nActivities: {activities}\n\
        Use ids from the catalogue, and write no prices.\n{advice?}",
)]
pub struct Assembler;

#[workflow(state = Trip, deps = Catalogue, steps = [
    parallel(Transport, Lodging, Activities),
    repeat(name = "replan", max = 3, steps = [Assembler, price]),
])]
pub struct PlanTrip;
