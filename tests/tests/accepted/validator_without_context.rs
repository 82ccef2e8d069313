#![allow(unused)]
use typed_agent::testing::AutoModel;
use typed_agent::{ModelRetry, agent};
fn not_empty(text: String) -> Result<String, ModelRetry> {
    Ok(text)
}
#[agent(validators = [not_empty])]
struct A;
#[test]
fn works() {
    let agent = A::builder().model(AutoModel::new()).build().unwrap();
    agent.run_with("Hello", ()).blocking().unwrap();
}
