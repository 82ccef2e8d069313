#![allow(unused)]
use typed_agent::tool;
/// Copies.
#[tool]
fn copy(
    from: String,
    #[serde(rename = "from")] to: String, // here
) {
}
fn main() {}
