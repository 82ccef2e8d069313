#![allow(unused)]
use std::sync::Arc;

struct Db;

#[typed_agent::toolset]
impl Db {
    /// Runs a query.
    #[tool]
    fn query(&self) {}
}

#[typed_agent::agent(tools = [
    Db,
    Arc::new(Db), // here
])]
struct Analyst;

fn main() {}
