#![deny(warnings)]

struct Db;

mod tools {
    /// Is more public than its deps.
    #[typed_agent::tool]
    pub fn count(_ctx: typed_agent::RunContext<super::Db>) -> u32 {
        0
    }
}

mod agents {
    // One import brings both the function and the tool.
    use super::tools::count;

    #[typed_agent::agent(deps = super::Db, tools = [count])]
    pub struct Counter;
}

#[test]
fn works() {
    agents::Counter::builder().model(crate::any_model()).build().unwrap();
    assert_eq!(tools::count(typed_agent::RunContext::new(Db)), 0);
}
