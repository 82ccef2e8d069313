use typed_agent::{RunContext, agent};

fn greet(_ctx: &RunContext) -> u32 {
    7
}

#[agent(
    instructions = greet, // here
)]
struct Support;

fn main() {
    let _ = Support::build();
}
