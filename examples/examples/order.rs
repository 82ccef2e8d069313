//! Free text to a typed order: `cargo run --release --example order -- "Ines wants 12 lamps."`

use schemars::JsonSchema;
use serde::Deserialize;
use typed_agent::agent;
use typed_agent_examples::{model, prompt, watch};

#[derive(Debug, Deserialize, JsonSchema)]
#[expect(dead_code, reason = "the fields are only printed")]
struct Order {
    /// The thing that is ordered
    product: String,
    /// How many
    quantity: u32,
    /// The name of the person who orders
    customer: String,
}

#[agent(output = Order, temperature = 0.0, instructions = "Extract the order from the user's message.")]
struct OrderTaker;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let agent = OrderTaker::builder().model(model().await?).build()?;
    let run = watch(agent.run(prompt("Hi, this is Kai. I'd like three helmets, thanks!"))).await?;
    println!("{:?}", run.output);
    Ok(())
}
