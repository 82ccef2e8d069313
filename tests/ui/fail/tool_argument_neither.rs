use typed_agent::tool;

struct OrderId(u32);

/// Looks up an order.
#[tool]
async fn look_up(customer: &str, id: OrderId) -> String { // here
    let _ = (customer, id);
    todo!()
}

fn main() {}
