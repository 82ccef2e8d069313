//! Runs scored tasks with default settings: `small_models MODEL [tool|native|prompted|required] < tasks.jsonl`.
//!
//! The types, tools, wording and settings are those of pydantic_ai_peer.py. `TRANSCRIPT=1` adds the messages.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use typed_agent::{AgentBuilder, AnyModel, ModelRetry, OutputMode, RunContext, agent, tool};

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

#[derive(Deserialize)]
struct Task {
    id: String,
    job: String,
    prompt: String,
    data: Value,
}

#[derive(Deserialize, JsonSchema, Serialize)]
struct Order {
    product: String,
    quantity: i64,
    customer: String,
}

#[derive(Deserialize, JsonSchema, Serialize)]
struct OrderStatus {
    order_id: String,
    status: String,
    total_eur: i64,
}

#[derive(Deserialize, JsonSchema, Serialize)]
struct ReleaseSummary {
    /// Tag of the most recent release
    latest_version: String,
    /// Number of releases examined
    release_count: i64,
    /// Factual summary of the changes, in one or two sentences
    summary: String,
}

#[derive(Deserialize, JsonSchema, Serialize)]
struct Forecast {
    city: String,
    sky: String,
    degrees: i64,
}

fn look_up(data: &Value, key: &str, otherwise: &str) -> Result<Value, ModelRetry> {
    data.get(key).cloned().ok_or_else(|| ModelRetry::new(otherwise))
}

/// Looks up an order by its id.
#[tool]
fn get_order(ctx: RunContext<Value>, order_id: &str) -> Result<Value, ModelRetry> {
    look_up(&ctx.deps, order_id, "No such order. Use the id from the customer's message.")
}

/// Lists the latest releases of a GitHub repository, newest first.
#[tool]
fn list_releases(
    ctx: RunContext<Value>,
    /// The repository, as owner/repo.
    repo: &str,
) -> Result<Value, ModelRetry> {
    look_up(&ctx.deps, repo, "No such repository. Write it as owner/repo.")
}

/// Finds the city in which a colleague works.
#[tool]
fn find_office(ctx: RunContext<Value>, colleague: &str) -> Result<Value, ModelRetry> {
    look_up(&ctx.deps["offices"], colleague, "No such colleague. Use the first name from the question.")
}

/// Gives today's weather in a city.
#[tool]
fn get_weather(ctx: RunContext<Value>, city: &str) -> Result<Value, ModelRetry> {
    look_up(&ctx.deps["weather"], city, "No such city.")
}

#[agent(deps = Value, output = Order, instructions = "Extract the order from the user's message.")]
struct Orders;

#[agent(
    deps = Value,
    output = OrderStatus,
    tools = [get_order],
    instructions = "You are a support assistant. Call get_order, then report the order's status.",
)]
struct Support;

#[agent(
    deps = Value,
    output = ReleaseSummary,
    tools = [list_releases],
    instructions = "You summarise release notes. Call list_releases, then write a factual summary.",
)]
struct Releases;

#[agent(
    deps = Value,
    output = Forecast,
    tools = [find_office, get_weather],
    instructions = "You report the weather. If the user names a colleague, find their office first.",
)]
struct Weather;

async fn attempt<O>(
    builder: AgentBuilder<Value, O>,
    tool: Option<&str>,
    model: &AnyModel,
    mode: &str,
    task: Task,
) -> Result<Value>
where
    O: Serialize + Send + 'static,
{
    let builder = match (mode, tool) {
        ("native", _) => builder.output_mode(OutputMode::Native),
        ("prompted", _) => builder.output_mode(OutputMode::Prompted),
        ("required", Some(tool)) => builder.require_tool(tool),
        _ => builder,
    };
    let agent = builder.model(model.clone()).retries(3).request_limit(8).temperature(0.0).max_tokens(200).build()?;
    let (output, usage, messages) = match agent.run_with(task.prompt, task.data).await {
        Ok(run) => (json!(run.output), run.usage, run.messages),
        Err(error) if error.usage().requests == 0 => return Err(error.into()),
        Err(error) => (Value::Null, error.usage(), error.messages().to_vec()),
    };
    let mut line = json!({"id": task.id, "output": output, "requests": usage.requests, "tokens": usage.total_tokens()});
    if std::env::var_os("TRANSCRIPT").is_some() {
        line["messages"] = json!(messages);
    }
    Ok(line)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let name = arguments.next().ok_or("usage: small_models MODEL [tool|native|prompted|required]")?;
    let mode = &arguments.next().unwrap_or_default();
    let model = &match name.strip_prefix("local:") {
        #[cfg(feature = "local")]
        Some(name) => typed_agent_local::LocalModel::from_hub(name).await?.into(),
        _ => AnyModel::from(&name),
    };
    for line in std::io::stdin().lines() {
        let task: Task = serde_json::from_str(&line?)?;
        let result = match task.job.as_str() {
            "order" => attempt(Orders::builder(), None, model, mode, task).await,
            "support" => attempt(Support::builder(), Some("get_order"), model, mode, task).await,
            "releases" => attempt(Releases::builder(), Some("list_releases"), model, mode, task).await,
            "weather" => attempt(Weather::builder(), Some("get_weather"), model, mode, task).await,
            other => Err(format!("unknown job `{other}`").into()),
        };
        println!("{}", result?);
    }
    Ok(())
}
