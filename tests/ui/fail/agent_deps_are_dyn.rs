#![allow(unused)]
use typed_agent::{RunContext, agent, tool};
trait Db: Send + Sync {
    fn rows(&self) -> u32;
}
/// Counts.
#[tool]
fn count(ctx: &RunContext<dyn Db>) -> u32 {
    ctx.deps.rows()
}
#[agent(
    deps = dyn Db, // here
    tools = [count],
)]
struct A;
fn main() {}
