#![allow(unused)]
struct Deps {
    customer: String,
}

#[typed_agent::agent(
    deps = Deps,
    instructions = "You help {customer.trim()}.", // here
)]
struct Support;

fn main() {}
