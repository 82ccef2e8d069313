use typed_agent::tool;

/// Looks up an order.
#[tool] // here
struct LookUp;

fn main() {}
