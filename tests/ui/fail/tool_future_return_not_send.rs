#![allow(unused)]
/// Waits.
#[typed_agent::tool]
fn wait() -> std::pin::Pin<Box<dyn Future<Output = ()>>> { // here
    Box::pin(async {})
}

fn main() {}
