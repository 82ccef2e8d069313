use typed_agent::tool;

struct NotFound;

/// Looks up an order.
#[tool]
fn look_up(id: u32) -> Result<String, NotFound> { // here
    let _ = id;
    todo!()
}

fn main() {}
