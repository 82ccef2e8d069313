use schemars::JsonSchema;
use typed_agent::tool;

#[derive(JsonSchema)]
struct OrderId(u32);

/// Looks up an order.
#[tool]
fn look_up(id: OrderId) -> String { // here
    let _ = id;
    todo!()
}

fn main() {}
