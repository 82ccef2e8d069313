use typed_agent::{RunContext, agent, tool};

struct Mailer;
struct Db;

/// Counts the orders.
#[tool]
fn count(_ctx: RunContext<Db>) -> u32 {
    0
}

#[agent(
    deps = Mailer,
    tools = [count], // here
)]
struct Support;

fn main() {
    let _ = Support::build();
}
