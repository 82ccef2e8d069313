use typed_agent::tool;

/// Looks up an order.
#[tool]
fn look_up(id: OrderId) -> String { // here
    let _ = id;
    todo!()
}

fn main() {}
