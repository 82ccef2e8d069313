use typed_agent::{RunContext, agent, tool};

/// Has the name of a generated variable.
#[tool]
fn __context(__set: u32, __argument0: u32, __own_context: u32) -> u32 {
    __set + __argument0 + __own_context
}

/// Has the name of a builder, and a parameter with its own name.
#[tool]
fn builder(_: RunContext, builder: u32) -> u32 {
    builder
}

#[agent(tools = [__context, builder])]
struct Confusing;

#[test]
fn works() {
    Confusing::builder().model(crate::any_model()).build().unwrap();
}
