use typed_agent::tool;

/// Looks up an order.
#[tool]
unsafe fn look_up(id: u32) -> String { // here
    let _ = id;
    todo!()
}

fn main() {}
