use typed_agent::{RunContext, tool};

struct Db;

/// Counts the orders.
#[tool]
fn count(_ctx: RunContext<Db>) -> u32 {
    0
}

fn main() {
    let _ = typed_agent::AgentBuilder::<String, String>::new().tool(count {}); // here
}
