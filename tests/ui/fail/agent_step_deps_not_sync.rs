#![allow(unused)]
use typed_agent::{RunContext, ToolError, agent};

struct Deps {
    name: std::rc::Rc<str>,
}

fn check(ctx: &RunContext<Deps>, text: String) -> Result<String, ToolError> {
    Ok(text)
}

#[agent(
    deps = Deps, // here
    state = (),
    instructions = "Serve {deps.name}.",
    validators = [check],
)]
struct Clerk;

fn builder() {
    Clerk::builder().model("ollama:qwen2.5").build();
}

fn main() {}
