#![allow(dead_code, unused_macros)]

struct Result;
struct Option;
struct Box;
struct Vec;
struct String;
struct Some;
struct None;
struct Ok;
struct Err;
trait Send {}
trait Sync {}
trait Clone {}
mod core {}
mod std {}
macro_rules! vec {
    () => {};
}
macro_rules! panic {
    () => {};
}

#[derive(::std::clone::Clone, serde::Serialize, serde::Deserialize)]
struct State {
    count: ::std::option::Option<u32>,
}

/// Doubles a number.
#[typed_agent::tool]
async fn double(number: u32) -> u32 {
    number * 2
}

#[typed_agent::agent(state = State, output = u32, output_key = count, tools = [double], instructions = "{count?}")]
struct Doubler;

#[typed_agent::step(state = State, writes = [count])]
fn increment(count: u32) -> u32 {
    count + 1
}

#[typed_agent::workflow(state = State, steps = [repeat(max = 2, steps = [Doubler, increment])])]
struct Grow;

#[test]
fn works() {
    Grow::builder().model(crate::any_model()).build().unwrap();
}
