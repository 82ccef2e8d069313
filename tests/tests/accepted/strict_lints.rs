//! A library's lints.
#![deny(
    warnings,
    missing_docs,
    missing_debug_implementations,
    unused_qualifications,
    unused_results
)]
#![forbid(unsafe_code)]

use typed_agent::{Provides, RunContext, agent, step, tool, toolset, workflow};

/// The deps.
#[derive(Debug, Provides)]
pub struct Deps {
    #[provides]
    team: String,
}

/// Names the team.
#[tool]
pub async fn team(ctx: RunContext<String>, #[serde(default)] loud: bool) -> String {
    if loud { ctx.deps.to_uppercase() } else { ctx.deps.to_lowercase() }
}

/// Counts what it borrows.
#[tool]
pub fn count(text: &str, lines: &[String], more: Option<&str>) -> usize {
    text.len() + lines.len() + more.map_or(0, str::len)
}

/// A set.
#[derive(Debug)]
pub struct Clock;

#[toolset]
impl Clock {
    /// Tells the hour.
    #[tool]
    pub fn hour(&self) -> u8 {
        12
    }
}

/// An agent.
#[agent(deps = Deps, state = (), tools = [team, Clock], instructions = "Serve {deps.team}.")]
#[derive(Debug)]
pub struct Greeter;

/// A step.
#[step(state = ())]
pub fn rest() {}

/// A workflow.
#[workflow(state = (), deps = Deps, steps = [Greeter, rest])]
#[derive(Debug)]
pub struct Day;
