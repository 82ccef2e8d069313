//! Prices an itinerary from the catalogue, and accepts it or says what to change.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use typed_agent::workflow::Outcome;
use typed_agent::{RunContext, step};

use crate::catalogue::{Catalogue, Offer};
use crate::plan::{Itinerary, Party, Trip};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub transport_eur: u32,
    pub lodging_eur: u32,
    pub activities_eur: u32,
    pub budget_eur: u32,
    pub errors: Vec<String>,
}

impl Verdict {
    pub fn total_eur(&self) -> u32 {
        self.transport_eur + self.lodging_eur + self.activities_eur
    }

    /// What has to change, unless the plan is accepted.
    pub fn objection(&self) -> Option<String> {
        let excess = self.total_eur().saturating_sub(self.budget_eur);
        let cut = (excess > 0).then(|| format!("cut at least {excess} EUR"));
        let objections: Vec<_> = self.errors.iter().cloned().chain(cut).collect();
        (!objections.is_empty()).then(|| objections.join("; "))
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { transport_eur, lodging_eur, activities_eur, budget_eur, .. } = self;
        write!(
            f,
            "transport + lodging + activities: {transport_eur} + {lodging_eur} + {activities_eur}"
        )?;
        write!(f, " = {} EUR of {budget_eur} EUR, ", self.total_eur())?;
        match self.objection() {
            Some(objection) => write!(f, "NOT accepted: {objection}"),
            None => f.write_str("accepted"),
        }
    }
}

#[step(state = Trip, writes = [verdict, advice?])]
pub fn price(
    ctx: &RunContext<Catalogue>,
    party: &Party,
    itinerary: &Itinerary,
) -> Outcome<(Verdict, Option<String>)> {
    let catalogue = &ctx.deps;
    let mut errors = Vec::new();
    let mut price_of =
        |kind: &str, offers: &[Offer], id: &str| match offers.iter().find(|offer| offer.id == id) {
            Some(offer) => offer.price_eur,
            None => {
                errors.push(format!("unknown {kind} id {id:?}"));
                0
            }
        };
    let transport_eur =
        party.travellers * price_of("transport", &catalogue.transport, &itinerary.transport_id);
    let lodging_eur = party.nights * price_of("lodging", &catalogue.lodging, &itinerary.lodging_id);
    let activities: BTreeSet<_> = itinerary.days.iter().flat_map(|day| &day.activity_ids).collect();
    let for_each: u32 =
        activities.iter().map(|id| price_of("activity", &catalogue.activities, id)).sum();
    let activities_eur = party.travellers * for_each;

    let verdict = Verdict {
        transport_eur,
        lodging_eur,
        activities_eur,
        budget_eur: party.budget_eur,
        errors,
    };
    let message = verdict.to_string();
    match verdict.objection() {
        None => Outcome::new((verdict, None)).message(message).exit_loop(),
        Some(objection) => {
            let chosen =
                format!("{}, {}, {activities:?}", itinerary.transport_id, itinerary.lodging_id);
            Outcome::new((
                verdict,
                Some(format!("Your last plan ({chosen}) was refused: {objection}.")),
            ))
            .message(message)
        }
    }
}
