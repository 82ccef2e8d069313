#![allow(unused)]
struct Deps {
    client: String,
}

#[typed_agent::agent(
    deps = Deps,
    instructions = include_str!("../pass/prompt.md"), // here
)]
struct Support;

fn main() {}
