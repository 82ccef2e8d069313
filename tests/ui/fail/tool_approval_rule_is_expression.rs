use typed_agent::tool;

/// Pays.
#[tool(approval = amount > 100)] // here
fn pay(amount: u32) -> u32 {
    amount
}

fn main() {}
