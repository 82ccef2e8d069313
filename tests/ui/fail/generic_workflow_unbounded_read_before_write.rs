#![allow(unused)]
use std::marker::PhantomData;

use serde::{Deserialize, Serialize};
use typed_agent::{RunContext, agent, step, workflow};

#[derive(Clone, Serialize, Deserialize)]
struct Job<T> {
    rows: Option<Vec<String>>,
    answer: Option<T>,
}

trait Backend {}

struct Sql<B>(B);

#[step(state = Job<T>)]
fn save<B: Backend, T>(ctx: &RunContext<Sql<B>>, rows: &[String]) {}

#[workflow(state = Job<T>, deps = Sql<B>, steps = [
    save, // here
])]
struct Report<B, T>(PhantomData<(B, T)>);

fn main() {}
