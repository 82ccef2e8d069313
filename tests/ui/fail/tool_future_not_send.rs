use typed_agent::tool;

/// Looks up an order.
#[tool]
async fn look_up(id: u32) -> u32 { // here
    let shared = std::rc::Rc::new(id);
    tokio::task::yield_now().await;
    *shared
}

fn main() {}
