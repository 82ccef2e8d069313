//! Runs tasks with default settings, and prints what happened in each:
//! `small_models MODEL < tasks.jsonl`.
//!
//! README.md has the form of a task. `TRANSCRIPT=1` adds the messages, and `AT_ONCE=16` runs
//! that many tasks at a time.
//! With `RESUME=FOLDER`, a run that was interrupted goes on where it stopped.

use std::sync::{Arc, Mutex};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use typed_agent::{Agent, AgentBuilder, AnyModel, ModelRetry, RunContext, Tool, Toolset};
use typed_agent_evals::{Case, Eval, Recorder, RunReport, Trace};

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;
/// The calls that really ran.
type Calls = Mutex<Vec<Value>>;

#[derive(Clone, Serialize, Deserialize)]
struct Task {
    id: String,
    instructions: String,
    prompt: String,
    tools: Vec<TaskTool>,
    schema: Option<Value>,
    /// The model has to search for its tools.
    #[serde(default)]
    deferred: bool,
}

#[derive(Clone, Serialize, Deserialize)]
struct TaskTool {
    name: String,
    description: String,
    schema: Value,
    results: Option<Vec<Row>>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Row {
    when: Value,
    result: Value,
}

fn tool(TaskTool { name, description, schema, results }: TaskTool) -> Tool<Calls> {
    Tool::from_schema(
        name.clone(),
        description,
        schema,
        move |ctx: RunContext<Calls>, arguments: Value| {
            let result = match &results {
                None => Some(json!({"status": "ok"})),
                Some(rows) => {
                    rows.iter().find(|row| row.when == arguments).map(|row| row.result.clone())
                }
            };
            ctx.deps
                .lock()
                .expect("no tool panics")
                .push(json!({"name": name, "arguments": arguments}));
            async { Ok(result.ok_or(ModelRetry::new("Not found."))?) }
        },
    )
}

/// The calls are kept here as the tools decoded them. The eval's own trace has them as the model
/// wrote them.
#[derive(Serialize)]
struct Outcome {
    calls: Vec<Value>,
    output: Value,
    error: Option<String>,
}

async fn attempt<O>(
    builder: AgentBuilder<Calls, O>,
    task: &Task,
    recorder: Recorder,
) -> Result<Outcome>
where
    O: DeserializeOwned + Into<Value> + Send + 'static,
{
    let tools = task.tools.iter().cloned().map(tool).fold(Toolset::new(), Toolset::with);
    let agent = builder
        .tool(if task.deferred { tools.deferred() } else { tools })
        .instructions(&task.instructions)
        .temperature(0.0)
        .max_tokens(300)
        .request_limit(10)
        .build()?;
    let calls = Arc::<Calls>::default();
    let (output, error) = match recorder.record(agent.run_with(&task.prompt, calls.clone())).await {
        Ok(run) => (run.output.into(), None),
        Err(error) if error.usage().requests == 0 => return Err(error.into()),
        Err(error) => (Value::Null, Some(error.to_string())),
    };
    let calls = calls.lock().expect("no tool panics").clone();
    Ok(Outcome { calls, output, error })
}

async fn run_task(model: &AnyModel, task: &Task, recorder: Recorder) -> Result<Outcome> {
    let outcome = match task.schema.clone() {
        Some(schema) => {
            attempt(
                Agent::<Calls, Value>::builder().output_schema(schema).model(model.clone()),
                task,
                recorder,
            )
            .await
        }
        None => {
            attempt(Agent::<Calls, String>::builder().model(model.clone()), task, recorder).await
        }
    };
    // A model that was never reached must not be scored as one that failed.
    outcome.inspect_err(|error| {
        eprintln!("{}: {error}", task.id);
        std::process::exit(1);
    })
}

fn print_line(case: &Case<Task>, run: &RunReport) {
    let Trace { calls, usage, messages, .. } = &run.trace;
    let (calls, error) = match &run.error {
        None => (run.output["calls"].clone(), run.output["error"].clone()),
        // After a panic or a timeout, only the trace knows what ran.
        Some(error) => (json!(calls), json!(error)),
    };
    let output = &run.output["output"];
    let mut line = json!({"id": case.name, "calls": calls, "output": output, "requests": usage.requests, "input_tokens": usage.input_tokens, "error": error});
    if std::env::var_os("TRANSCRIPT").is_some() {
        line["messages"] = json!(messages);
    }
    println!("{line}");
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let name = std::env::args().nth(1).ok_or("usage: small_models MODEL < tasks.jsonl")?;
    let model = match name.strip_prefix("local:") {
        #[cfg(feature = "local")]
        Some(name) => typed_agent_local::LocalModel::from_hub(name).await?.into(),
        _ => AnyModel::from(&name),
    };
    let mut cases = Vec::new();
    for task in serde_json::Deserializer::from_reader(std::io::stdin().lock()).into_iter::<Task>() {
        let task = task?;
        cases.push(Case::new(task.id.clone(), task, ()));
    }

    let at_once = std::env::var("AT_ONCE").map_or(Ok(1), |number| number.parse())?;
    // score.py gives the verdicts, so that every client is held to the same ones.
    let mut eval = Eval::new(cases).concurrency(at_once).on_run(print_line);
    if let Some(folder) = std::env::var_os("RESUME") {
        eval = eval.resume_in(folder);
    }
    eval.run_fn(&name, |task, recorder| run_task(&model, task, recorder)).await?;
    Ok(())
}
