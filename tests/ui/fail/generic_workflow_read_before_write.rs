#![allow(unused)]
use std::marker::PhantomData;

use serde::{Deserialize, Serialize};
use typed_agent::{RunContext, agent, step, workflow};

#[derive(Clone, Serialize, Deserialize)]
struct Job<T> {
    rows: Option<Vec<String>>,
    answer: Option<T>,
}

#[step(state = Job<T>)]
fn show<T>(answer: &T) {}

#[workflow(state = Job<T>, steps = [
    show, // here
])]
struct Report<T>(PhantomData<T>);

fn main() {}
