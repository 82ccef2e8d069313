#![allow(unused)]
/// Moves.
#[typed_agent::tool]
fn travel(
    city: String,
    _city: String, // here
) {
}

fn main() {}
