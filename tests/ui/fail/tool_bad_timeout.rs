use typed_agent::tool;

/// Looks up an order.
#[tool(timeout = "soon")] // here
fn look_up(id: u32) -> String {
    let _ = id;
    todo!()
}

fn main() {}
