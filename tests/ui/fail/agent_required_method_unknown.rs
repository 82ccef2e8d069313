#![allow(unused)]
struct Db;

#[typed_agent::toolset]
impl Db {
    /// Runs a query.
    #[tool]
    fn query(&self) {}
}

#[typed_agent::agent(
    tools = [Db],
    required_tools = [Db::qeury], // here
)]
struct Analyst;

fn main() {}
