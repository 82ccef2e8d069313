use typed_agent::{RunContext, tool};

type Context = RunContext<String>;

/// Looks up an order.
#[tool]
fn look_up(ctx: Context) -> String { // here
    let _ = ctx;
    todo!()
}

fn main() {}
