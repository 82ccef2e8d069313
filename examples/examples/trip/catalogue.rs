//! What can be booked, and the tools that list it.

use serde::Serialize;
use typed_agent::{RunContext, tool};

#[derive(Clone, Copy, Serialize)]
pub struct Offer {
    pub id: &'static str,
    pub name: &'static str,
    pub price_eur: u32,
}

pub struct Catalogue {
    pub city: &'static str,
    pub transport: Vec<Offer>,
    pub lodging: Vec<Offer>,
    pub activities: Vec<Offer>,
}

impl Catalogue {
    pub fn lisbon() -> Self {
        let offer = |id, name, price_eur| Offer { id, name, price_eur };
        Self {
            city: "Lisbon",
            transport: vec![
                offer("T1", "Direct flight", 210),
                offer("T2", "Night train", 96),
                offer("T3", "Coach", 58),
            ],
            lodging: vec![
                offer("H1", "Riverside hotel", 185),
                offer("H2", "Guesthouse in Alfama", 98),
                offer("H3", "Hostel room", 52),
            ],
            activities: vec![
                offer("A1", "Old town walking tour", 25),
                offer("A2", "Fado evening with dinner", 45),
                offer("A3", "Day trip to Sintra", 79),
                offer("A4", "Sunset sailing", 65),
                offer("A5", "Oceanarium", 22),
                offer("A6", "Tile museum", 8),
            ],
        }
    }
}

/// Lists the ways to travel there and back, with the price for each traveller.
#[tool]
pub fn list_transport(ctx: &RunContext<Catalogue>) -> Vec<Offer> {
    ctx.deps.transport.clone()
}

/// Lists the places to stay, with the price for each night.
#[tool]
pub fn list_lodging(ctx: &RunContext<Catalogue>) -> Vec<Offer> {
    ctx.deps.lodging.clone()
}

/// Lists the things to do, with the price for each traveller.
#[tool]
pub fn list_activities(ctx: &RunContext<Catalogue>) -> Vec<Offer> {
    ctx.deps.activities.clone()
}
