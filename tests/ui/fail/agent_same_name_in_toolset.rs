use typed_agent::{agent, tool, toolset};

/// Adds two numbers.
#[tool]
fn add(a: i64, b: i64) -> i64 {
    a + b
}

struct Cart(u32);

#[toolset]
impl Cart {
    /// Adds a product to the cart.
    #[tool]
    fn add(&self) {}
}

#[agent(
    tools = [add, Cart(0)], // here
)]
struct Support;

fn main() {
    let _ = Support::build();
}
