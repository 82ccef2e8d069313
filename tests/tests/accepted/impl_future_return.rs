#![expect(clippy::manual_async_fn, reason = "users write it so")]
#![allow(unused)]
use typed_agent::testing::AutoModel;
use typed_agent::{agent, tool};
/// Fetches.
#[tool]
fn fetch(url: String) -> impl Future<Output = anyhow::Result<String>> + Send {
    async move { Ok(url) }
}
#[agent(tools = [fetch])]
struct A;
#[test]
fn works() {
    let agent = A::builder().model(AutoModel::new()).build().unwrap();
    agent.run_with("Hello", ()).blocking().unwrap();
}
