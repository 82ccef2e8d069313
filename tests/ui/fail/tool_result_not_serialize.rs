use typed_agent::tool;

struct Order;

/// Looks up an order.
#[tool]
async fn look_up(id: u32) -> anyhow::Result<Vec<Order>> { // here
    let _ = id;
    todo!()
}

fn main() {}
