use typed_agent::{RunContext, agent};

fn greet(ctx: &RunContext<String>) -> String {
    ctx.deps.to_uppercase()
}

#[agent(
    deps = u32,
    instructions = greet, // here
)]
struct Support;

fn main() {
    let _ = Support::build();
}
