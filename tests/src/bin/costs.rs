//! Reads a model and a provider's reply from each JSON line, and prints what that reply cost, for
//! scripts/check_prices.py.

use serde_json::{Value, json};
use typed_agent::Message;
use typed_agent::model::Request;
use typed_agent_tests::server::{Reply, Server};

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    for line in std::io::stdin().lines() {
        let case: Value = serde_json::from_str(&line?)?;
        let server = Server::scripted([Reply::json(200, case["reply"].clone())]);
        let model = server.model(case["model"].as_str().unwrap_or_default()).build()?;
        let response = model.request(Request::new("", &[Message::user("Hi")])).await?;
        println!("{}", json!(response.usage.cost()));
    }
    Ok(())
}
