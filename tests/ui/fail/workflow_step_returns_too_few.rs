#![allow(unused)]
use std::marker::PhantomData;

use serde::{Deserialize, Serialize};
use typed_agent::{RunContext, agent, step, workflow};

#[derive(Clone, Serialize, Deserialize)]
struct Job<T> {
    rows: Option<Vec<String>>,
    answer: Option<T>,
}

#[step(state = Job<u8>, writes = [rows, answer])]
fn load() -> Vec<String> { // here
    Vec::new()
}

fn main() {}
