use typed_agent::{RunContext, tool};

/// Looks up an order.
#[tool]
fn look_up(id: u32, ctx: RunContext<String>) -> String { // here
    let _ = (id, ctx);
    todo!()
}

fn main() {}
