use typed_agent::{RunContext, tool};

/// Looks up an order.
#[tool]
fn look_up(ctx: &mut RunContext<String>) -> String { // here
    let _ = ctx;
    todo!()
}

fn main() {}
