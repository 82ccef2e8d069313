//! Runs a real model: `cargo test --release -p typed-agent-local -- --ignored`.

use schemars::JsonSchema;
use serde::Deserialize;
use typed_agent::agent;
use typed_agent_local::LocalModel;

#[derive(Debug, Deserialize, JsonSchema)]
struct Order {
    product: String,
    quantity: u32,
    customer: String,
}

#[agent(output = Order, instructions = "Extract the order from the user's message.")]
struct OrderTaker;

#[tokio::test]
#[ignore = "downloads a model"]
async fn smollm2_extracts_an_order() -> anyhow::Result<()> {
    let model = LocalModel::from_hub("HuggingFaceTB/SmolLM2-360M-Instruct").await?;
    let agent = OrderTaker::builder().model(model).build()?;
    let order = agent.run("Ines wants 12 lamps.").await?.output;
    assert!(order.product.to_lowercase().contains("lamp"), "{order:?}");
    assert_eq!((order.quantity, order.customer.as_str()), (12, "Ines"));
    Ok(())
}
