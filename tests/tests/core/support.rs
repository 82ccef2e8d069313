use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use typed_agent::model::Response;
use typed_agent::testing::{FunctionModel, ScriptedModel};
use typed_agent::{Agent, AgentBuilder, ErrorKind};
pub use typed_agent_tests::support::*;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Sum {
    pub total: i64,
}

pub fn add_call() -> Response {
    Response::call("add", json!({"a": 2, "b": 3}))
}

pub fn scripted<O: DeserializeOwned + JsonSchema + Send + 'static>(
    replies: impl IntoIterator<Item = Response>,
) -> (AgentBuilder<(), O>, ScriptedModel) {
    let model = ScriptedModel::new(replies);
    (Agent::builder().model(model.clone()), model)
}

/// An agent whose model replies with the prompt, and which gets no second try.
pub fn echo_agent<O: DeserializeOwned + JsonSchema + Send + 'static>() -> Agent<(), O> {
    let model = FunctionModel::new(|request| Ok(Response::text(request.messages()[0].text())));
    Agent::builder().model(model).retries(0).build().unwrap()
}

/// The value in `text`, or what the model is told about it.
pub fn read_with<O: Send + 'static>(agent: &Agent<(), O>, text: &str) -> Result<O, String> {
    agent.run(text).blocking().map(|run| run.output).map_err(|error| {
        assert_eq!(error.kind(), ErrorKind::RetriesExhausted, "{error}");
        error.messages().last().unwrap().text()
    })
}

pub fn read<O: DeserializeOwned + JsonSchema + Send + 'static>(text: &str) -> Result<O, String> {
    read_with(&echo_agent(), text)
}
