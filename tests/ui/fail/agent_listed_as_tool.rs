#![allow(unused)]
use typed_agent::agent;
#[agent(instructions = "You research.")]
struct Researcher;
#[agent(
    tools = [Researcher], // here
)]
struct A;
fn main() {}
