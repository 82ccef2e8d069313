#![allow(unused)]
use typed_agent::{RunContext, agent, tool};
struct Shop;
/// Gets.
#[tool]
fn get(ctx: RunContext<Shp>) -> u8 { // here
    1
}
#[agent(deps = Shop, tools = [get])]
struct A;
fn main() {}
