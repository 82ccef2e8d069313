//! A refund that waits for a person, with a new process for each command.
//!
//! ```text
//! cargo run -p typed-agent-store --example refund -- ask "Refund 1999 cents of order A-17."
//! cargo run -p typed-agent-store --example refund -- approve
//! cargo run -p typed-agent-store --example refund -- deny "The order is older than 30 days."
//! ```
//!
//! `AGENT_MODEL` picks the model, and `AGENT_DB` the SQLite file.

use anyhow::{Context, bail};
use typed_agent::run::Decision;
use typed_agent::{ErrorKind, RunContext, agent, printable, tool};
use typed_agent_store::Store;

/// Pays money back to the customer.
#[tool(approval)]
fn refund(
    ctx: RunContext<()>,
    /// The order's number.
    order: &str,
    /// The amount, in cents.
    cents: u32,
) -> String {
    // A payment service would take this key, and so pay once however often it is asked.
    eprintln!("Paying {cents} cents under the key {}", printable(&ctx.idempotency_key()));
    format!("Refunded {cents} cents of order {order}.")
}

#[agent(
    model = "ollama:qwen2.5",
    tools = [refund],
    instructions = "You handle refunds for a shop. If one is denied, tell the customer why.",
)]
struct Support;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let agent = match std::env::var("AGENT_MODEL") {
        Ok(model) => Support::builder().model(model).build()?,
        Err(_) => Support::build()?,
    };
    let store = Store::sqlite(std::env::var_os("AGENT_DB").unwrap_or("refund.db".into())).await?;
    let mut conversation = store.conversation("customer-1").await?;

    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let run = match arguments[..] {
        ["ask", prompt] => conversation.start(agent.run(prompt))?,
        ["resume"] => conversation.resume(&agent, ())?,
        ["approve"] | ["deny", _] => {
            let decision = arguments
                .get(1)
                .map_or(Decision::Approve, |reason| Decision::Deny(reason.to_string()));
            let waiting = conversation
                .pending()
                .into_iter()
                .next()
                .context("no refund waits for a decision")?;
            conversation.decide(&waiting.call.id, decision).await?;
            conversation.resume(&agent, ())?
        }
        _ => bail!("usage: refund ask PROMPT | approve | deny REASON | resume"),
    };

    match run.await {
        Ok(result) => println!("{}", printable(&result.output)),
        Err(error) if error.kind() == ErrorKind::Paused => {
            for pending in error.state().into_iter().flat_map(|state| state.pending()) {
                println!("{:?}: refund {}", pending.waiting, printable(&pending.call.arguments));
            }
        }
        Err(error) => return Err(error.into()),
    }
    Ok(())
}
