#![allow(unused)]
use typed_agent::{RunContext, agent, tool};
struct Deps {
    seen: std::cell::RefCell<Vec<String>>,
}
/// Notes.
#[tool]
fn note(ctx: &RunContext<Deps>, text: String) {
    ctx.deps.seen.borrow_mut().push(text)
}
#[agent(
    deps = Deps, // here
    tools = [note],
)]
struct A;
fn main() {}
