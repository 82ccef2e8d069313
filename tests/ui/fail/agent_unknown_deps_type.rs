use typed_agent::{agent, tool};

/// Adds two numbers.
#[tool]
fn add(a: i64, b: i64) -> i64 {
    a + b
}

#[agent(
    tools = [add],
    deps = Dpes, // here
)]
struct Support;

fn main() {
    let _ = Support::build();
}
