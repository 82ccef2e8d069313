//! What the examples share: choosing a model, and showing a run's progress.

use anyhow::Context;
use typed_agent::{AnyModel, Event, Run, RunResult, printable};

const DEFAULT_MODEL: &str = "local:ibm-granite/granite-4.0-350m";

/// The model that `AGENT_MODEL` names, or else a small one that runs in this process.
pub async fn model() -> anyhow::Result<AnyModel> {
    let name = std::env::var("AGENT_MODEL").ok().filter(|name| !name.is_empty());
    let name = name.as_deref().unwrap_or(DEFAULT_MODEL);
    eprintln!(
        "Model: {name} (set AGENT_MODEL for another, such as ollama:qwen2.5 or openai:gpt-5)"
    );
    Ok(match name.strip_prefix("local:") {
        #[cfg(feature = "local")]
        Some(repository) => typed_agent_local::LocalModel::from_hub(repository).await?.into(),
        _ => name.into(),
    })
}

/// The first command-line argument, or else `default`.
pub fn prompt(default: &str) -> String {
    let prompt = std::env::args().nth(1).unwrap_or_else(|| default.to_owned());
    eprintln!("> {prompt}");
    prompt
}

/// Runs to the end, with tool calls on standard error as they happen.
pub async fn watch<D: Send + Sync + 'static, O: Send + 'static>(
    run: Run<D, O>,
) -> anyhow::Result<RunResult<O>> {
    let mut events = run.stream();
    loop {
        match events.next().await.context("the run ended without a result")?? {
            Event::ToolCall(call) => {
                eprintln!("-> {} {}", printable(&call.name), printable(&call.arguments))
            }
            Event::ToolResult(result) => eprintln!("<- {}", printable(&result.content)),
            Event::HandedOff(agent) => eprintln!("== {agent}"),
            Event::Retry(reason) => eprintln!("   again: {}", printable(&reason)),
            Event::Done(result) => {
                eprintln!(
                    "Requests: {}, tokens: {}",
                    result.usage.requests,
                    result.usage.total_tokens()
                );
                return Ok(result);
            }
            _ => {}
        }
    }
}
