#![allow(unused)]
use std::marker::PhantomData;

use typed_agent::{RunContext, agent, tool, toolset};

trait Backend {}

struct Sql<B>(B);

/// Runs a query.
#[tool]
fn query<B: Backend>(ctx: &RunContext<Sql<B>>) {}

#[agent(
    deps = Vec<B>,
    tools = [query], // here
)]
struct Analyst<B: Backend>(PhantomData<B>);

fn main() {}
