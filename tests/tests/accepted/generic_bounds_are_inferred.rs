#![allow(dead_code)]
use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use typed_agent::{agent, step, tool, toolset, workflow};

#[derive(Clone, Serialize, Deserialize)]
struct Job<T> {
    answer: Option<T>,
}

#[step(state = Job<T>, writes = [answer])]
fn guess<T: Default>() -> T {
    T::default()
}

#[step(state = Job<u8>, writes = [answer])]
fn constant<const NUMBER: u8>() -> u8 {
    NUMBER
}

#[agent(state = Job<T>, output = T, output_key = answer)]
struct Ask<T: DeserializeOwned + JsonSchema>(PhantomData<T>);

#[workflow(state = Job<T>, steps = [guess, repeat(max = PASSES, steps = Ask)])]
struct Solve<T: Default + JsonSchema, const PASSES: u32>(PhantomData<T>);

#[workflow(state = Job<u8>, steps = [constant::<3>, Solve<u8, 2>])]
struct Outer;

struct Inbox<'a, T>(&'a str, PhantomData<fn(T)>);

#[toolset]
impl<'a, T: DeserializeOwned + JsonSchema> Inbox<'a, T> {
    /// Takes a value.
    #[tool]
    async fn put(&self, _value: T) -> &'a str {
        self.0
    }
}

/// Takes any deps, even a trait object.
#[tool]
fn any<D: ?Sized>(ctx: &typed_agent::RunContext<D>) -> u32 {
    ctx.retry()
}

mod namesake {
    use super::*;

    /// Shadows an import.
    #[tool]
    fn any<D>(_ctx: &typed_agent::RunContext<D>) {}

    #[agent(tools = [any, Inbox::<u8>("", PhantomData)])]
    struct Inner;
}

#[agent(deps = std::sync::Arc<str>, tools = [any::<str>], instructions = Self::PROMPT)]
struct Shared;

impl Shared {
    const PROMPT: &str = "Be brief.";

    // A method of the user's own is not hidden by the hint to call `build()`.
    fn run(&self) {}
}

#[test]
fn works() {
    Outer::builder().model(crate::any_model()).build().unwrap();
    Shared::builder().model(crate::any_model()).build().unwrap();
    Shared.run();
}
