use std::collections::HashMap;

use typed_agent::{Toolset, agent, tool};

const RETRIES: u32 = 2;

/// Does nothing, carefully.
#[tool(name = "no-op", description = "Waits.", sequential, timeout = "500ms", retries = RETRIES, idempotent, approval)]
fn rest() {}

#[agent(
    name = "everything",
    model = "openai-chat:gpt-5",
    deps = HashMap<String, u32>,
    output = HashMap<String, Vec<u32>>,
    output_mode = prompted,
    tools = [rest, Toolset::new().with(rest {}).prefixed("again")],
    required_tools = [rest, "again_no-op"],
    instructions = r#"Answer like {"a": {"b": [1]}}."#,
    tool_retries = 1,
    retries = RETRIES + 1,
    output_retries = 4,
    request_limit = 10,
    tool_call_limit = 20,
    token_limit = 30_000,
    temperature = 0.2,
    max_tokens = 512,
)]
struct Everything;

#[test]
fn works() {
    Everything::builder().model(crate::any_model()).build().unwrap();
}
