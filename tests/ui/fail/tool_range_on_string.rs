#![allow(unused)]
use typed_agent::tool;
/// Searches.
#[tool]
fn search(#[schemars(range(min = 1, max = 20))] query: String, // here
) {
}
fn main() {}
