#![allow(unused)]
use typed_agent::{agent, tool, toolset};
struct Db;
#[toolset]
impl Db {
    /// Lists tables.
    #[tool]
    fn tables(&self) -> u8 {
        1
    }
    /// Runs a query.
    #[tool]
    fn query(&self, sql: String) -> u8 {
        1
    }
}
#[agent(
    tools = [Db],
    required_tools = [Db], // here
)]
struct A;
fn main() {}
