#![allow(unused)]
/// Refunds.
#[typed_agent::tool(approval = |sum| *sum > 100)] // here
fn refund(order: String, amount: u32) {}

fn main() {}
