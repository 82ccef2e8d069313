use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use typed_agent::model::Response;
use typed_agent::testing::{FunctionModel, ScriptedModel};
use typed_agent::{Agent, AgentBuilder, Error, ErrorKind, Event, Message, RunStream, tool};
use typed_agent_tests::server::Reply;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Sum {
    pub total: i64,
}

/// Adds two numbers.
#[tool]
pub async fn add(a: i64, b: i64) -> i64 {
    a + b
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

pub fn results(messages: &[Message]) -> Vec<&str> {
    messages.iter().flat_map(Message::results).map(|result| &*result.content).collect()
}

#[track_caller]
pub fn assert_mentions(text: impl ToString, words: &[&str]) {
    let text = text.to_string();
    for word in words {
        assert!(text.contains(word), "no `{word}` in: {text}");
    }
}

pub async fn events<O: 'static>(mut stream: RunStream<O>) -> Result<Vec<Event<O>>, Error> {
    let mut events = Vec::new();
    while let Some(event) = stream.next().await {
        events.push(event?);
    }
    Ok(events)
}

pub fn streamed_text<O>(events: &[Event<O>]) -> String {
    let mut shown = String::new();
    for event in events {
        match event {
            Event::Text(more) | Event::Output(more) => shown += more,
            Event::Retry(_) => shown.clear(),
            _ => {}
        }
    }
    shown
}

pub fn chat_reply(message: Value) -> Reply {
    Reply::json(200, json!({"choices": [{"message": message, "finish_reason": "stop"}]}))
}

pub fn chat_text(text: &str) -> Reply {
    chat_reply(json!({"content": text}))
}

pub fn chat_delta(delta: Value) -> String {
    json!({"choices": [{"delta": delta}]}).to_string()
}
