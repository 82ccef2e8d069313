#![allow(unused)]
/// Looks up orders.
#[typed_agent::tool]
fn look_up(ids: Vec<OrdrId>) {} // here

fn main() {}
