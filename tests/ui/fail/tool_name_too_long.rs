use typed_agent::tool;

/// Looks up an order.
#[tool(name = "look_up_an_order_by_its_number_and_tell_the_customer_where_it_is_now")] // here
fn look_up(id: u32) -> String {
    let _ = id;
    todo!()
}

fn main() {}
