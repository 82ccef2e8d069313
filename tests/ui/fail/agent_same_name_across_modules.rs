use typed_agent::{agent, tool};

/// Adds two numbers.
#[tool]
fn add(a: i64, b: i64) -> i64 {
    a + b
}

mod cart {
    /// Adds a product to the cart.
    #[typed_agent::tool]
    pub fn add() {}
}

#[agent(
    tools = [add, cart::add], // here
)]
struct Support;

fn main() {
    let _ = Support::build();
}
