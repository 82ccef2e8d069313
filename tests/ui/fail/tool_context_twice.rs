use typed_agent::{RunContext, tool};

/// Looks up an order.
#[tool]
fn look_up(ctx: RunContext<String>, again: RunContext<String>) -> String { // here
    let _ = (ctx, again);
    todo!()
}

fn main() {}
