use typed_agent::{RunContext, agent, toolset};

struct Db;
struct Orders;

#[toolset]
impl Orders {
    fn new() -> Self {
        Self
    }

    /// Counts the orders.
    #[tool]
    fn count(&self, _ctx: RunContext<Db>) -> u32 {
        0
    }
}

#[agent(
    deps = String,
    tools = [Orders::new()], // here
)]
struct Support;

fn main() {
    let _ = Support::build();
}
