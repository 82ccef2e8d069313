use typed_agent::tool;

/// Looks up an order.
#[tool(retries = 1, retries = 2)] // here
fn look_up(id: u32) -> String {
    let _ = id;
    todo!()
}

fn main() {}
