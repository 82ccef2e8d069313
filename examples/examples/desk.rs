//! A support desk: `cargo run --release --example desk`
//!
//! Triage hands the conversation to one of two specialists, who answers with tools of their own.
//! The default model sends most customers to Billing, so without `AGENT_MODEL` the replies are
//! scripted.

use typed_agent::model::Response;
use typed_agent::testing::ScriptedModel;
use typed_agent::{ToolError, agent, tool};
use typed_agent_examples::{model, prompt, watch};

/// Looks up an invoice by its id.
#[tool]
fn get_invoice(invoice_id: &str) -> Result<&'static str, ToolError> {
    match invoice_id {
        "INV-204" => Ok("49 EUR, paid on 3 May."),
        _ => Err(ToolError::failed("There is no such invoice.")),
    }
}

/// Looks up what an error code means.
#[tool]
fn explain_error(code: &str) -> Result<&'static str, ToolError> {
    match code {
        "E17" => Ok("The filter is blocked. Rinse it."),
        _ => Err(ToolError::failed("There is no such code.")),
    }
}

#[agent(handoffs = [Billing, Tech], instructions = "Transfer the customer to the right specialist.")]
struct Triage;

/// For questions about invoices, payments and refunds.
#[agent(tools = [get_invoice], required_tools = [get_invoice], instructions = "Look the invoice up, then answer.")]
struct Billing;

/// For devices that show an error or do not work.
#[agent(tools = [explain_error], required_tools = [explain_error], instructions = "Look the error up, then answer.")]
struct Tech;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let model = if std::env::var("AGENT_MODEL").is_ok_and(|name| !name.is_empty()) {
        model().await?
    } else {
        eprintln!("The model's replies are scripted. Set AGENT_MODEL for a model.");
        let replies = [
            Response::call("transfer_to_tech", "{}"),
            Response::call("explain_error", r#"{"code": "E17"}"#),
            Response::text("The filter is blocked. Please rinse it."),
        ];
        ScriptedModel::new(replies).into()
    };
    let desk = Triage::builder().model(model).build()?;
    let run = watch(desk.run(prompt("My washer shows E17."))).await?;
    println!("{}: {}", run.agent, typed_agent::printable(&run.output));
    Ok(())
}
