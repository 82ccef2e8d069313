#![allow(unused)]
use typed_agent::testing::AutoModel;
use typed_agent::{agent, tool, toolset};
#[async_trait::async_trait]
trait Calendar: Send + Sync {
    async fn list(&self, day: String) -> Vec<String>;
}
struct Local;
#[toolset]
#[async_trait::async_trait]
impl Calendar for Local {
    /// Lists a day's events.
    #[tool]
    async fn list(&self, day: String) -> Vec<String> {
        vec![day]
    }
}
#[agent(tools = [Local])]
struct A;
#[test]
fn works() {
    let agent = A::builder().model(AutoModel::new()).build().unwrap();
    agent.run_with("Hello", ()).blocking().unwrap();
}
