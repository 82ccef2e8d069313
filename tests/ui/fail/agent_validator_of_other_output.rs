use typed_agent::{RunContext, ToolError, agent};

fn check(_ctx: &RunContext, total: u32) -> Result<u32, ToolError> {
    Ok(total)
}

#[agent(
    validators = [check], // here
)]
struct Support;

fn main() {
    let _ = Support::build();
}
