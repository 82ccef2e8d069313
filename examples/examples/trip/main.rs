//! Plans a trip: three agents propose in parallel, then an assembler and a pricing step take turns
//! until the plan fits the budget.
//!
//! The default model is too weak for this job: it picks every offer, and the run ends in an error
//! that says which limit its plan breaks.
//! `AGENT_MODEL=scripted` needs no model, and `--diagram` prints the workflow for Mermaid.

mod catalogue;
mod plan;
mod pricing;
mod script;
#[cfg(test)]
mod tests;

use anyhow::Context;
use futures_util::TryStreamExt;
use typed_agent::printable;
use typed_agent::workflow::{WorkflowEvent, WorkflowResult};

use crate::catalogue::Catalogue;
use crate::plan::{Party, PlanTrip, Trip};

const PARTY: Party = Party { travellers: 2, nights: 3, budget_eur: 900 };

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    if std::env::args().nth(1).is_some_and(|argument| argument == "--diagram") {
        print!("{}", script::scripted(script::assembler()).build()?.mermaid());
        return Ok(());
    }
    let workflow = if std::env::var("AGENT_MODEL").is_ok_and(|model| model == "scripted") {
        println!(
            "The model's replies are scripted; the tools, the pricing and the workflow are real."
        );
        script::scripted(script::assembler()).build()?
    } else {
        PlanTrip::builder().model(typed_agent_examples::model().await?).build()?
    };
    let prompt = typed_agent_examples::prompt("We like history and music.");

    let mut events = workflow
        .run_with(prompt, Trip { party: PARTY, ..Trip::default() }, Catalogue::lisbon())
        .stream();
    while let Some(event) = events.try_next().await? {
        match event {
            WorkflowEvent::StepFinished(step) => {
                eprintln!("{}: {}", step.author, printable(&step.content.unwrap_or_default()))
            }
            WorkflowEvent::LoopEnded(report) => {
                eprintln!("{}: {:?} in pass {}", report.name, report.end, report.passes)
            }
            WorkflowEvent::Done(result) => print_plan(result)?,
            _ => {}
        }
    }
    Ok(())
}

fn print_plan(WorkflowResult { state, usage, .. }: WorkflowResult<Trip>) -> anyhow::Result<()> {
    let (itinerary, verdict) = state.itinerary.zip(state.verdict).context("no plan was made")?;
    println!("{}", serde_json::to_string_pretty(&itinerary)?);
    println!("{verdict}");
    eprintln!("Requests: {}, tokens: {}", usage.requests, usage.total_tokens());
    Ok(())
}
