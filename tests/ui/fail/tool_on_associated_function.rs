#![allow(unused)]
use typed_agent::tool;
struct Math;
impl Math {
    /// Adds.
    #[tool]
    fn add(a: i64, b: i64) -> i64 { // here
        a + b
    }
}
fn main() {}
