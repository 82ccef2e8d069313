#![allow(unused)]
/// # Errors
///
/// Never.
#[typed_agent::tool]
fn rest() {} // here

fn main() {}
