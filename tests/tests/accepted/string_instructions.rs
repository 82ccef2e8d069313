#![allow(unused)]
use typed_agent::agent;
use typed_agent::testing::AutoModel;
const RULES: &str = "Be brief.";
#[agent(instructions = format!("You help. {RULES}"))]
struct A;
#[test]
fn works() {
    let agent = A::builder().model(AutoModel::new()).build().unwrap();
    agent.run_with("Hello", ()).blocking().unwrap();
}
