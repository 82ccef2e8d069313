use typed_agent::tool;

struct Order;

/// Looks up an order.
#[tool]
fn look_up(id: u32) -> Order { // here
    let _ = id;
    todo!()
}

fn main() {}
