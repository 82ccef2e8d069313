//! Asks a model in one of the clouds, signed in as that cloud's own tools are.
//!
//! `AGENT_MODEL` starts with `bedrock:`, `vertex:`, `azure:` or `azure-chat:`. Give a prompt, and
//! `--stream` to see the answer as it is written.

use anyhow::{Context, Result};
use typed_agent::providers::HttpModel;
use typed_agent::{AnyModel, Event, agent, printable, tool};
use typed_agent_cloud::{aws, azure, google};

/// Adds two numbers.
#[tool]
fn add(a: f64, b: f64) -> f64 {
    a + b
}

#[agent(instructions = "Use the tool for sums.", tools = [add])]
struct Adder;

async fn signed_in(name: &str) -> Result<AnyModel> {
    let builder = match name.split_once(':') {
        Some(("bedrock", model)) => aws::bedrock(model).await?,
        Some(("vertex", model)) => google::vertex(model).await?,
        Some(("azure" | "azure-chat", _)) => {
            HttpModel::builder(name).sign_in(azure::Entra::from_environment()?)
        }
        _ => anyhow::bail!("`{name}` is in none of the clouds"),
    };
    Ok(builder.build()?)
}

#[tokio::main]
async fn main() -> Result<()> {
    let name = std::env::var("AGENT_MODEL").context("set AGENT_MODEL")?;
    let prompt = std::env::args().nth(1).context("give a prompt")?;
    let agent = Adder::builder().model(signed_in(&name).await?).build()?;
    let run = agent.run(prompt);
    if !std::env::args().any(|argument| argument == "--stream") {
        println!("{}", printable(&run.await?.output));
        return Ok(());
    }
    let mut events = run.stream();
    while let Some(event) = events.next().await {
        if let Event::Text(text) = event? {
            print!("{}", printable(&text));
        }
    }
    println!();
    Ok(())
}
