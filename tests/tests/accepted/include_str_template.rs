#![allow(unused)]
use typed_agent::agent;
use typed_agent::testing::AutoModel;
struct Deps {
    customer: String,
}
// prompt.md holds: You help {customer}.
#[agent(deps = Deps, instructions = include_str!("prompt.md"))]
struct A;
#[test]
fn works() {
    let m = AutoModel::new();
    A::builder()
        .model(m.clone())
        .build()
        .unwrap()
        .run_with("x", Deps { customer: "Ada".into() })
        .blocking()
        .unwrap();
    assert_eq!(m.requests()[0].instructions.trim(), "You help Ada.");
}
