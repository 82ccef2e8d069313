#![allow(unused)]
use typed_agent::{RunContext, agent, tool};
struct Shop;
/// Gets.
#[tool]
fn get(ctx: RunContext<Shp>) -> u8 {
    1
} // here
#[agent(deps = Shop, tools = [get])]
struct A;
fn main() {}
