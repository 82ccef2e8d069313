use serde::Deserialize;
use typed_agent::tool;

#[derive(Deserialize)]
struct OrderId(u32);

/// Looks up an order.
#[tool]
fn look_up(id: OrderId) -> String { // here
    let _ = id;
    todo!()
}

fn main() {}
