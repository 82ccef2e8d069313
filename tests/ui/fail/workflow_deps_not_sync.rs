#![allow(unused)]
use typed_agent::{RunContext, step, workflow};

struct Deps(std::cell::Cell<u32>);

#[step(state = ())]
fn count(ctx: &RunContext<Deps>) {}

#[workflow(
    state = (),
    deps = Deps, // here
    steps = [count],
)]
struct Count;

fn main() {}
