#![allow(unused)]
struct Deps {
    client: String,
}

#[typed_agent::agent(
    deps = Deps,
    instructions = include_str!("../../tests/accepted/prompt.md"), // here
)]
struct Support;

fn main() {}
