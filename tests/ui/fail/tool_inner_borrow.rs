use typed_agent::tool;

/// Looks up an order.
#[tool]
fn look_up(ids: Vec<&str>) -> String { // here
    let _ = ids;
    todo!()
}

fn main() {}
