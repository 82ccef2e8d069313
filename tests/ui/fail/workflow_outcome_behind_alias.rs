#![allow(unused)]
use serde::{Deserialize, Serialize};
use typed_agent::workflow::Outcome;
use typed_agent::{step, workflow};
type Verdict = Outcome<()>;
#[derive(Clone, Default, Serialize, Deserialize)]
struct St {
    text: String,
    n: Option<usize>,
}
#[step(state = St)]
fn check(text: &str) -> Verdict {
    Outcome::new(()).exit_loop()
}
#[step(state = St, writes = [n])]
fn count(text: &str) -> usize {
    text.len()
}
#[step(state = St)]
fn show(n: &usize) {}
#[workflow(
    state = St,
    steps = [repeat(max = 3, steps = [check, count]), show], // here
)]
struct W;
fn main() {
    println!("{:?}", W::build().unwrap().run("x", St::default()).blocking().map(|_| ()).map_err(|e| e.to_string()));
}
