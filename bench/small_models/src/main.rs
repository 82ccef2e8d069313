//! Runs tasks with default settings, and prints what happened in each: `small_models MODEL < tasks.jsonl`.
//!
//! README.md has the form of a task. `TRANSCRIPT=1` adds the messages.

use std::sync::{Arc, Mutex};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use typed_agent::{Agent, AgentBuilder, AnyModel, ModelRetry, RunContext, Tool};

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;
/// The calls that really ran.
type Calls = Mutex<Vec<Value>>;

#[derive(Deserialize)]
struct Task {
    id: String,
    instructions: String,
    prompt: String,
    tools: Vec<TaskTool>,
    schema: Option<Value>,
}

#[derive(Deserialize)]
struct TaskTool {
    name: String,
    description: String,
    schema: Value,
    results: Option<Vec<Row>>,
}

#[derive(Deserialize)]
struct Row {
    when: Value,
    result: Value,
}

fn tool(TaskTool { name, description, schema, results }: TaskTool) -> Tool<Calls> {
    Tool::from_schema(name.clone(), description, schema, move |ctx: RunContext<Calls>, arguments: Value| {
        let result = match &results {
            None => Some(json!({"status": "ok"})),
            Some(rows) => rows.iter().find(|row| row.when == arguments).map(|row| row.result.clone()),
        };
        ctx.deps.lock().expect("no tool panics").push(json!({"name": name, "arguments": arguments}));
        async { Ok(result.ok_or(ModelRetry::new("Not found."))?) }
    })
}

async fn attempt<O>(builder: AgentBuilder<Calls, O>, task: Task) -> Result<Value>
where
    O: DeserializeOwned + Into<Value> + Send + 'static,
{
    let builder = task.tools.into_iter().map(tool).fold(builder, AgentBuilder::tool);
    let agent = builder.instructions(task.instructions).temperature(0.0).max_tokens(300).request_limit(10).build()?;
    let calls = Arc::<Calls>::default();
    let (output, usage, messages, error) = match agent.run_with(task.prompt, calls.clone()).await {
        Ok(run) => (run.output.into(), run.usage, run.messages, None),
        Err(error) if error.usage().requests == 0 => return Err(error.into()),
        Err(error) => (Value::Null, error.usage(), error.messages().to_vec(), Some(error.to_string())),
    };
    let mut line = json!({"id": task.id, "calls": *calls, "output": output, "requests": usage.requests, "error": error});
    if std::env::var_os("TRANSCRIPT").is_some() {
        line["messages"] = json!(messages);
    }
    Ok(line)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let name = std::env::args().nth(1).ok_or("usage: small_models MODEL < tasks.jsonl")?;
    let model = match name.strip_prefix("local:") {
        #[cfg(feature = "local")]
        Some(name) => typed_agent_local::LocalModel::from_hub(name).await?.into(),
        _ => AnyModel::from(&name),
    };
    for line in std::io::stdin().lines() {
        let mut task: Task = serde_json::from_str(&line?)?;
        let id = task.id.clone();
        let result = match task.schema.take() {
            Some(schema) => attempt(Agent::<Calls, Value>::builder().output_schema(schema).model(model.clone()), task).await,
            None => attempt(Agent::<Calls, String>::builder().model(model.clone()), task).await,
        };
        println!("{}", result.map_err(|error| format!("{id}: {error}"))?);
    }
    Ok(())
}
