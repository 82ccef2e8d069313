#![allow(unused)]
use typed_agent::agent;
#[agent(
    model = "openai/gpt-5", // here
)]
struct A;
fn main() {}
