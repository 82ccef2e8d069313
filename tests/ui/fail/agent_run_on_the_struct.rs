#![allow(unused)]
use typed_agent::agent;
#[agent(model = "ollama:qwen2.5")]
struct Support;
async fn go() {
    let _ = Support.run("Hello").await; // here
}
fn main() {}
