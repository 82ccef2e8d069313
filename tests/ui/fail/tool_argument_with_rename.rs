use typed_agent::tool;

struct OrderId(u32);

/// Looks up an order.
#[tool]
fn look_up(#[serde(rename = "order")] id: OrderId) -> String { // here
    let _ = id;
    todo!()
}

fn main() {}
