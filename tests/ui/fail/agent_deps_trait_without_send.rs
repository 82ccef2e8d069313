#![allow(unused)]
use typed_agent::{RunContext, agent, tool};
trait Db {
    fn rows(&self) -> u32;
}
/// Counts.
#[tool]
async fn count(ctx: RunContext<Box<dyn Db>>) -> u32 {
    ctx.deps.rows()
}
#[agent(
    deps = Box<dyn Db>, // here
    tools = [count],
)]
struct A;
fn main() {}
