#![allow(unused)]
use typed_agent::{RunContext, ToolError, agent};

struct Db;

fn exists(ctx: &RunContext<Db>, id: String) -> Result<String, ToolError> {
    Ok(id)
}

#[agent(
    deps = u8,
    validators = [exists], // here
)]
struct Finder;

fn main() {}
