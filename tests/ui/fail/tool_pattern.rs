use typed_agent::tool;

/// Looks up an order.
#[tool]
fn look_up((year, number): (u32, u32)) -> String { // here
    format!("{year}-{number}")
}

fn main() {}
