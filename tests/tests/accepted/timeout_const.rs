#![allow(unused)]
use typed_agent::testing::AutoModel;
use typed_agent::{agent, tool};
const SLOW: std::time::Duration = std::time::Duration::from_secs(5);
/// Waits.
#[tool(timeout = SLOW)]
fn wait() {}
#[agent(tools = [wait])]
struct A;
#[test]
fn works() {
    let agent = A::builder().model(AutoModel::new()).build().unwrap();
    agent.run_with("Hello", ()).blocking().unwrap();
}
