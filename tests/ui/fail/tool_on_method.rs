use typed_agent::tool;

struct Orders;

impl Orders {
    /// Counts the orders.
    #[tool]
    fn count(&self) -> u32 { // here
        0
    }
}

fn main() {}
