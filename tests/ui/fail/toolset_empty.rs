use typed_agent::toolset;

struct Orders;

#[toolset]
impl Orders { // here
    fn count(&self) {}
}

fn main() {}
