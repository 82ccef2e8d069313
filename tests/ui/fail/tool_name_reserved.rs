use typed_agent::tool;

/// Looks up an order.
#[tool(name = "final_result")] // here
fn look_up(id: u32) -> String {
    let _ = id;
    todo!()
}

fn main() {}
