use typed_agent::tool;

/// Looks up an order.
///
/// # Arguments
///
/// * `order_no` - The order's number. // here
#[tool]
fn look_up(order_id: u32) -> u32 {
    order_id
}

fn main() {}
