use typed_agent::tool;

struct OrderId(u32);

/// Looks up an order.
#[tool]
fn look_up(ids: &[OrderId]) -> String { // here
    let _ = ids;
    todo!()
}

fn main() {}
