use typed_agent::tool;

/// Looks up an order.
#[tool]
fn bestellung_prüfen(id: u32) -> String { // here
    let _ = id;
    todo!()
}

fn main() {}
