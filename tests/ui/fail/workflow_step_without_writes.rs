#![allow(unused)]
use serde::{Deserialize, Serialize};
use typed_agent::step;
#[derive(Clone, Default, Serialize, Deserialize)]
struct St {
    text: String,
    n: Option<usize>,
}
#[step(state = St)]
fn count(text: &str) -> usize { // here
    text.len()
}
fn main() {}
