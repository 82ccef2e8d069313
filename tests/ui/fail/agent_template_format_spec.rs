#![allow(unused)]
use typed_agent::agent;
struct Deps {
    budget: f64,
}
#[agent(
    deps = Deps,
    instructions = "Spend at most {budget:.2} euros.", // here
)]
struct A;
fn main() {}
