use typed_agent::tool;

/// Looks up an order.
#[tool]
fn look_up<T: ToString>(id: T) -> String { // here
    let _ = id;
    todo!()
}

fn main() {}
