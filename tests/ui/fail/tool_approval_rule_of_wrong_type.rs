use typed_agent::tool;

fn is_secret(id: &str) -> bool {
    id.is_empty()
}

/// Looks up an order.
#[tool(approval = is_secret)] // here
fn look_up(id: u32) -> String {
    let _ = id;
    todo!()
}

fn main() {}
