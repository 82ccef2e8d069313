use typed_agent::{RunContext, tool};

/// Looks up an order.
#[tool]
fn look_up(ctx: Option<RunContext<String>>) -> String { // here
    let _ = ctx;
    todo!()
}

fn main() {}
