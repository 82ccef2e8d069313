use typed_agent::tool;

/// Looks up an order.
#[tool]
fn look_up(id: &mut String) -> String { // here
    let _ = id;
    todo!()
}

fn main() {}
