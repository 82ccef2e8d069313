#![allow(unused)]
type Count = Option<u32>;

/// Lists.
#[typed_agent::tool]
fn list(#[schemars(length(max = 20))] count: Count) {} // here

fn main() {}
