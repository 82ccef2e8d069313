use typed_agent::toolset;

struct Orders;

#[toolset]
impl Orders {
    /// Counts the orders.
    #[tool]
    fn count(&self) -> u32 {
        0
    }

    /// Counts them again.
    #[tool(name = "count")] // here
    fn recount(&self) {}
}

fn main() {}
