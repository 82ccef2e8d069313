#![allow(unused)]
use typed_agent::testing::AutoModel;
use typed_agent::{RunContext, agent, tool};
/// Tells the weather (a stub).
#[tool]
fn weather(_ctx: RunContext, _city: String, mut days: u8) -> &'static str {
    days += 0;
    "sunny"
}
#[agent(tools = [weather])]
struct A;
#[test]
fn works() {
    let m = AutoModel::new();
    A::builder().model(m.clone()).build().unwrap().run("x").blocking().unwrap();
    let schema = m.requests()[0].tools[0].schema().clone();
    assert!(schema["properties"].get("city").is_some(), "{schema}");
}
