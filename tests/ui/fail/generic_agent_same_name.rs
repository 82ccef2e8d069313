#![allow(unused)]
use std::marker::PhantomData;

use typed_agent::{RunContext, agent, tool, toolset};

trait Backend {}

struct Sql<B>(B);

/// Runs a query.
#[tool]
fn query<B: Backend>(ctx: &RunContext<Sql<B>>) {}

struct Cache<B>(PhantomData<B>);

#[toolset]
impl<B> Cache<B> {
    /// Asks the cache.
    #[tool]
    fn query(&self) {}
}

#[agent(deps = Sql<B>, tools = [
    query,
    Cache::<B>(PhantomData), // here
])]
struct Analyst<B: Backend>(PhantomData<B>);

fn main() {}
