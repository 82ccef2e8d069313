use typed_agent::{agent, tool};

/// Adds two numbers.
#[tool]
fn add(a: i64, b: i64) -> i64 {
    a + b
}

/// Sums up.
#[tool(name = "add")]
fn sum() {}

#[agent(
    tools = [add, sum], // here
)]
struct Support;

fn main() {
    let _ = Support::build();
}
