use typed_agent::tool;

struct OrderId(u32);

/// Looks up an order.
#[tool]
fn look_up(#[serde(default)] page: u32, id: OrderId) -> String { // here
    let _ = (page, id);
    todo!()
}

fn main() {}
