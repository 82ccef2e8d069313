use typed_agent::{Provides, RunContext, agent, tool};

struct Db;

/// Counts the orders.
#[tool]
fn count(_ctx: RunContext<Db>) -> u32 {
    0
}

#[derive(Provides)]
struct Deps {
    #[provides]
    user: String,
    db: Db,
}

#[agent(
    deps = Deps,
    tools = [count], // here
)]
struct Support;

fn main() {
    let _ = Support::build();
}
