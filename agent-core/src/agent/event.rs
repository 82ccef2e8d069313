//! What a streamed run reports.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::RunResult;
use crate::run::PendingCall;
use crate::{HostedStep, Message, ToolCall, ToolResult, Usage};

/// An event that is not a run's end, and so does not depend on the output's type.
pub type InnerEvent = Event<NoOutput>;

/// The output of an [`InnerEvent`], which has none.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum NoOutput {}

/// Something that happened in a run. It serialises as `{"type": "text", "data": "Hello"}`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event<O = String> {
    /// A request is about to be made.
    #[non_exhaustive]
    RequestStart {
        /// The name of the model that is asked.
        model: String,
    },
    /// What the agent asks its model: `instructions`, `messages`, `tools` and `settings`. It comes
    /// only under [`inspect`](crate::model::inspect).
    Request(serde_json::Value),
    /// The body that a provider is sent, once for each attempt. It comes only under
    /// [`inspect`](crate::model::inspect).
    RequestBody(String),
    /// More text. It may turn out to be the answer, or remarks before a call.
    Text(String),
    /// More reasoning.
    Thinking(String),
    /// More JSON of a structured output, not yet validated.
    /// [`RunStream::preview`](crate::RunStream::preview) gives it typed.
    Output(String),
    /// More of the arguments of a call that the model is writing.
    #[non_exhaustive]
    ToolArguments {
        /// The call's place in the `calls` of the [`RequestEnd`](Self::RequestEnd) that follows.
        index: usize,
        /// The tool's name.
        name: String,
        /// The next piece of JSON text.
        json: String,
    },
    /// A tool that the provider runs itself has done something.
    Hosted(HostedStep),
    /// The reply is whole.
    #[non_exhaustive]
    RequestEnd {
        /// The name of the model that answered.
        model: Arc<str>,
        /// What the reply cost.
        usage: Usage,
        /// Its calls, without those of the output tool. Each gets a
        /// [`ToolResult`](Self::ToolResult) unless the run stops.
        calls: Vec<ToolCall>,
    },
    /// A tool is about to run.
    ToolCall(ToolCall),
    /// A tool has called [`RunContext::progress`](crate::RunContext::progress).
    #[non_exhaustive]
    ToolProgress {
        /// The call's id.
        id: String,
        /// What it said.
        message: String,
    },
    /// A call has been answered: by its tool, by the caller, or with the reason why it was not run.
    ToolResult(ToolResult),
    /// The answer so far is void, for this reason. Text, output and preview start over.
    Retry(String),
    /// An event of an agent that runs inside this run, or inside a workflow.
    #[non_exhaustive]
    Nested {
        /// The names of the agent tools or the step that it came through, outermost first.
        path: Vec<String>,
        /// The ids of those tools' calls, which tell two runs of one agent apart.
        #[serde(default)]
        calls: Vec<String>,
        /// What happened there. It is never `Nested` or `Done`.
        event: Box<InnerEvent>,
    },
    /// The agent of this name has taken the conversation over.
    HandedOff(String),
    /// A message that was [sent into the run](crate::Steering) has joined the conversation.
    Steered(Message),
    /// These calls wait for a decision. The error of the kind `Paused`, which has the run's state,
    /// follows.
    Paused(Vec<PendingCall>),
    /// The run succeeded. This is the last event.
    Done(RunResult<O>),
}

impl<O> Event<O> {
    /// The same event for another type of output, or else the run's result.
    #[expect(clippy::result_large_err, reason = "the event that it came in is as large")]
    pub(crate) fn retype<P>(self) -> Result<Event<P>, RunResult<O>> {
        Ok(match self {
            Self::RequestStart { model } => Event::RequestStart { model },
            Self::Request(request) => Event::Request(request),
            Self::RequestBody(body) => Event::RequestBody(body),
            Self::Text(text) => Event::Text(text),
            Self::Thinking(text) => Event::Thinking(text),
            Self::Output(json) => Event::Output(json),
            Self::ToolArguments { index, name, json } => Event::ToolArguments { index, name, json },
            Self::RequestEnd { model, usage, calls } => Event::RequestEnd { model, usage, calls },
            Self::Hosted(step) => Event::Hosted(step),
            Self::ToolCall(call) => Event::ToolCall(call),
            Self::ToolProgress { id, message } => Event::ToolProgress { id, message },
            Self::ToolResult(result) => Event::ToolResult(result),
            Self::Retry(reason) => Event::Retry(reason),
            Self::Nested { path, calls, event } => Event::Nested { path, calls, event },
            Self::HandedOff(agent) => Event::HandedOff(agent),
            Self::Steered(message) => Event::Steered(message),
            Self::Paused(calls) => Event::Paused(calls),
            Self::Done(result) => return Err(result),
        })
    }
}

impl InnerEvent {
    /// The event as seen from outside this call of the tool `name`.
    pub(crate) fn inside(self, name: &str, call_id: &str) -> Self {
        let (mut path, mut calls, event) = match self {
            Self::Nested { path, calls, event } => (path, calls, event),
            event => (Vec::new(), Vec::new(), Box::new(event)),
        };
        path.insert(0, name.to_owned());
        calls.insert(0, call_id.to_owned());
        Self::Nested { path, calls, event }
    }
}
