#![allow(unused)]
use serde::{Deserialize, Serialize};
use typed_agent::{step, workflow};
#[derive(Clone, Default, Serialize, Deserialize)]
struct St {
    urgent: bool,
    n: Option<usize>,
}
#[step(state = St, writes = [n])]
fn page() -> usize {
    1
}
#[workflow(state = St, steps = [branch(when = |s| s.urgent, then = page)])]
struct W;
#[test]
fn works() {
    W::build().unwrap().run("x", St::default()).blocking().unwrap();
}
