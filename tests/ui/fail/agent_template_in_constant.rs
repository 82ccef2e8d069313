#![allow(unused)]
const PROMPT: &str = "You help {customer}.";

struct Deps {
    customer: String,
}

#[typed_agent::agent(
    deps = Deps,
    instructions = PROMPT, // here
)]
struct Support;

fn main() {}
