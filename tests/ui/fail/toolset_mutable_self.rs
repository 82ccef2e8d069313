use typed_agent::toolset;

struct Orders;

#[toolset]
impl Orders {
    /// Counts the orders.
    #[tool]
    fn count(&mut self) -> u32 { // here
        0
    }
}

fn main() {}
