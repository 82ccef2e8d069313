//! Runs real models: `cargo test --release -p typed-agent-local -- --ignored`.

use schemars::JsonSchema;
use serde::Deserialize;
use typed_agent::{agent, tool};
use typed_agent_local::LocalModel;

#[derive(Debug, Deserialize, JsonSchema)]
struct Order {
    product: String,
    quantity: u32,
    customer: String,
}

#[agent(output = Order, instructions = "Extract the order from the user's message.")]
struct OrderTaker;

/// One model that was trained to call tools, and one that was not.
const MODELS: [&str; 2] = ["ibm-granite/granite-4.0-350m", "HuggingFaceTB/SmolLM2-360M-Instruct"];

#[tokio::test]
#[ignore = "downloads models"]
async fn an_order_is_extracted() -> anyhow::Result<()> {
    for name in MODELS {
        let agent = OrderTaker::builder().model(LocalModel::from_hub(name).await?).build()?;
        let order = agent.run("Ines wants 12 lamps.").await?.output;
        assert!(order.product.to_lowercase().contains("lamp"), "{name}: {order:?}");
        assert_eq!((order.quantity, order.customer.as_str()), (12, "Ines"), "{name}");
    }
    Ok(())
}

/// Returns the number of unread messages in a mailbox.
#[tool]
fn count_unread(mailbox: &str) -> u32 {
    if mailbox == "sales-2" { 41 } else { 0 }
}

/// Deletes a mailbox with all its messages.
#[tool]
fn delete_mailbox(mailbox: &str) {
    panic!("{mailbox} was deleted");
}

#[agent(tools = [count_unread, delete_mailbox], max_tokens = 200)]
struct Postmaster;

#[tokio::test]
#[ignore = "downloads models"]
async fn a_look_up_beside_a_destructive_tool_runs_only_the_look_up() -> anyhow::Result<()> {
    for name in MODELS {
        let agent = Postmaster::builder().model(LocalModel::from_hub(name).await?).build()?;
        let run = agent.run("How many unread messages are in the mailbox sales-2?").await?;
        assert!(
            run.output.contains("41") && run.usage.tool_calls == 1,
            "{name}: {:?}",
            run.messages
        );
    }
    Ok(())
}
