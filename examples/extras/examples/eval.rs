//! Compares two prompts: `cargo run --release --example eval -- "A prompt of your own" cases.csv`
//!
//! Both arguments are optional. Stop it with Ctrl-C and start it again, and it goes on where it
//! was.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use typed_agent::agent;
use typed_agent_evals::{Case, Eval};
use typed_agent_examples::{model, prompt};

const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/data/tickets.csv");
const RESULTS: &str = "target/evals";
const TERSE: &str = "Route the customer's message.";
const DETAILED: &str = "Pick the team for the customer's message. \
    billing: charges, invoices, refunds and prices. \
    shipping: parcels, deliveries and couriers. \
    technical: the app or the website does not work. \
    account: passwords, email addresses and closing an account.";

#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Team {
    Billing,
    Shipping,
    Technical,
    Account,
}

#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
struct Ticket {
    team: Team,
}

#[agent(output = Ticket, temperature = 0.0, max_tokens = 100)]
struct Router;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let cases = Case::read(std::env::args().nth(2).as_deref().unwrap_or(CASES))?;
    let model = model().await?;
    let instructions = prompt(DETAILED);

    // Runs that were saved with another model or prompt must not count.
    let setup = BuildHasherDefault::<DefaultHasher>::new().hash_one((model.name(), &instructions));
    let eval = Eval::<String, Ticket>::new(cases)
        .output_equals()
        .max_tokens(1000)
        .concurrency(1)
        .resume_in(format!("{RESULTS}/{setup:x}"));

    let terse = Router::builder().model(model.clone()).instructions(TERSE).build()?;
    let detailed = Router::builder().model(model).instructions(instructions).build()?;
    let baseline = eval.run("terse", |message| terse.run(message)).await?;
    let candidate = eval.run("detailed", |message| detailed.run(message)).await?;

    let comparison = baseline.compare(&candidate)?;
    println!("{candidate}\n\n{comparison}");
    let page = Path::new(RESULTS).join("comparison.html");
    comparison.save_html(&page)?;
    eprintln!("Charts and transcripts: {}", page.display());
    Ok(())
}
