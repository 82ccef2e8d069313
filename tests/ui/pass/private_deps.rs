#![deny(warnings)]

struct Db;

mod tools {
    /// Is more public than its deps.
    #[typed_agent::tool]
    pub fn count(_ctx: typed_agent::RunContext<crate::Db>) -> u32 {
        0
    }
}

mod agents {
    // One import brings both the function and the tool.
    use crate::tools::count;

    #[typed_agent::agent(deps = crate::Db, tools = [count])]
    pub struct Counter;
}

fn main() {
    let _ = agents::Counter::builder();
    assert_eq!(tools::count(typed_agent::RunContext::new(Db)), 0);
}
