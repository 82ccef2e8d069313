#![allow(unused)]
use std::sync::Arc;
use typed_agent::testing::AutoModel;
use typed_agent::{RunContext, agent, tool};
trait Clock: Send + Sync {
    fn hour(&self) -> u8;
}
struct Noon;
impl Clock for Noon {
    fn hour(&self) -> u8 {
        12
    }
}
/// Tells the hour.
#[tool]
fn hour(ctx: &RunContext<dyn Clock>) -> u8 {
    ctx.deps.hour()
}
#[agent(deps = Arc<dyn Clock>, tools = [hour])]
struct A;
#[test]
fn works() {
    let agent = A::builder().model(AutoModel::new()).build().unwrap();
    agent.run_with("Hello", Arc::new(Noon) as Arc<dyn Clock>).blocking().unwrap();
}
