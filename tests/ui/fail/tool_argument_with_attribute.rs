use typed_agent::tool;

#[derive(Default)]
struct OrderId(u32);

/// Looks up an order.
#[tool]
fn look_up(#[serde(default)] id: OrderId) -> String { // here
    let _ = id;
    todo!()
}

fn main() {}
