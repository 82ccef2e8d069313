#![allow(unused)]
use typed_agent::{RunContext, agent, tool};

trait HasUser {}

/// Names the user.
#[tool]
fn whoami<D: HasUser>(ctx: RunContext<D>) {}

#[agent(
    deps = String,
    tools = [whoami], // here
)]
struct Host;

fn main() {}
