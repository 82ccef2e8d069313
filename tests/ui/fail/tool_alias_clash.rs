#![allow(unused)]
/// Copies.
#[typed_agent::tool]
fn copy(
    #[serde(alias = "path")] from: String,
    path: String, // here
) {
}

fn main() {}
