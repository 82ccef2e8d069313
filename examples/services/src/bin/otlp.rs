//! Exports the spans of a workflow, its agent and a tool over OTLP.
//!
//! ```text
//! cargo run -p typed-agent-service-examples --bin otlp -- "Where is order 7?"
//! ```
//!
//! Spans go to `OTEL_EXPORTER_OTLP_ENDPOINT`, by default `http://localhost:4318`.
//! With `TRACE_CONTENT=1` they include prompts, arguments and results.

use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::SdkTracerProvider;
use serde::{Deserialize, Serialize};
use tracing::{Instrument, Level};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;
use typed_agent::{ModelRetry, agent, printable, step, tool, workflow};

#[derive(Clone, Default, Serialize, Deserialize)]
struct Ticket {
    draft: Option<String>,
    reply: Option<String>,
}

/// Tells where an order is.
#[tool]
fn track_order(number: u32) -> Result<&'static str, ModelRetry> {
    match number {
        7 => Ok("At the depot in Leeds"),
        _ => Err(ModelRetry::new(format!("There is no order {number}."))),
    }
}

#[agent(state = Ticket, output_key = draft, tools = [track_order], instructions = "You answer questions on orders.")]
struct Support;

#[step(state = Ticket, writes = [reply])]
fn sign(draft: &str) -> String {
    format!("{draft}\n\nYour support team")
}

#[workflow(state = Ticket, steps = [Support, sign])]
struct Answer;

fn export_spans() -> anyhow::Result<SdkTracerProvider> {
    let exporter = opentelemetry_otlp::SpanExporter::builder().with_http().build()?;
    let resource = Resource::builder().with_service_name("support").build();
    let provider =
        SdkTracerProvider::builder().with_resource(resource).with_batch_exporter(exporter).build();
    // Other crates' spans and events make no promise about what they hold.
    let ours =
        Targets::new().with_targets([("typed_agent", Level::INFO), (module_path!(), Level::INFO)]);
    let layer = tracing_opentelemetry::layer().with_tracer(provider.tracer("typed-agent"));
    tracing_subscriber::registry().with(layer.with_filter(ours)).try_init()?;
    Ok(provider)
}

async fn answer(question: String) -> anyhow::Result<String> {
    let mut answer = Answer::builder().model(typed_agent_service_examples::model());
    if std::env::var("TRACE_CONTENT").is_ok_and(|value| value == "1") {
        answer = answer.agent(Support, |support| support.trace_content());
    }
    let done = answer.build()?.run(question, Ticket::default()).await?;
    Ok(done.state.reply.unwrap_or_default())
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let provider = export_spans()?;
    let question = std::env::args().nth(1).unwrap_or_else(|| "Where is order 7?".into());
    let reply = answer(question).instrument(tracing::info_span!("ticket")).await;
    // This sends the last batch, which matters most when the run failed.
    if let Err(error) = provider.shutdown() {
        eprintln!("The spans were not exported: {error}");
    }
    println!("{}", printable(&reply?));
    Ok(())
}
