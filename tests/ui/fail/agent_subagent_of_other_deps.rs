#![allow(unused)]
use typed_agent::agent;

struct Db;

#[agent(deps = Db)]
struct Researcher;

#[agent(
    deps = u8,
    tools = [Researcher::build()?.as_tool("research", "Researches.")], // here
)]
struct Writer;

fn main() {}
