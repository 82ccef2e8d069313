#![allow(unused)]
use typed_agent::agent;
use typed_agent::testing::AutoModel;
#[agent(model = AutoModel::new(), instructions = "You research.")]
struct Researcher;
#[agent(tools = [Researcher::build()?.as_tool("research", "Researches.")])]
struct A;
#[test]
fn works() {
    let agent = A::builder().model(AutoModel::new()).build().unwrap();
    agent.run_with("Hello", ()).blocking().unwrap();
}
