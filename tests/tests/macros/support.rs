//! Runs tools and agents, and shows what the model saw.

use serde_json::Value;
use typed_agent::model::Response;
use typed_agent::testing::{AutoModel, ScriptedModel};
use typed_agent::{Agent, AgentBuilder, Error, IntoToolset, Message};

fn builder(tools: impl IntoToolset<()>, model: &ScriptedModel) -> AgentBuilder {
    Agent::builder().model(model.clone()).tool(tools)
}

pub fn results(messages: &[Message]) -> Vec<String> {
    messages.iter().flat_map(Message::results).map(|result| result.content.to_string()).collect()
}

/// What the model is told after one call.
pub async fn call(
    tools: impl IntoToolset<()>,
    name: &str,
    arguments: Value,
) -> Result<String, Error> {
    let model = ScriptedModel::new([Response::call(name, arguments), Response::text("Done.")]);
    let run = builder(tools, &model).build()?.run("Go").await?;
    Ok(results(&run.messages).remove(0))
}

/// The description and the schema that the model sees.
pub async fn offered(tools: impl IntoToolset<()>) -> (String, Value) {
    let model = ScriptedModel::new([Response::text("Done.")]);
    builder(tools, &model).build().unwrap().run("Go").await.unwrap();
    let spec = &model.requests()[0].tools[0];
    (spec.description().to_owned(), spec.schema().clone())
}

/// The instructions of the first request.
pub async fn instructions_of<D: Send + Sync + 'static>(
    builder: AgentBuilder<D>,
    deps: D,
) -> String {
    let model = AutoModel::new();
    builder.model(model.clone()).build().unwrap().run_with("Go", deps).await.unwrap();
    model.requests().remove(0).instructions
}

/// What each tool returns when it is called once, by name.
pub async fn returned<D: Send + Sync + 'static>(builder: AgentBuilder<D>, deps: D) -> Value {
    let run = builder.model(AutoModel::new()).build().unwrap().run_with("Go", deps).await.unwrap();
    serde_json::from_str(&run.output).unwrap()
}
