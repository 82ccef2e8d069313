//! What a model answers.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error::Remedy;
use crate::{Error, Part, ToolCall, Usage};

/// One whole reply.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Response {
    /// Text, reasoning and calls, in order.
    pub parts: Vec<Part>,
    /// Why the model stopped.
    pub finish: Finish,
    /// The tokens. The run counts the request itself.
    pub usage: Usage,
    /// Who may be sent the parts' `replay` data.
    pub provider: Option<Arc<str>>,
    /// The model that wrote it. If unset, the run takes the name of the model that it asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<Arc<str>>,
}

impl Response {
    /// A reply of these parts that ended normally.
    pub fn new(parts: impl IntoIterator<Item = Part>) -> Self {
        Self { parts: parts.into_iter().collect(), ..Self::default() }
    }

    /// A reply of text.
    pub fn text(text: impl Into<String>) -> Self {
        Self::new([Part::text(text)])
    }

    /// A reply of one call. `arguments` is JSON text, or a `serde_json::Value`.
    pub fn call(name: impl Into<String>, arguments: impl ToString) -> Self {
        Self::new([Part::call(name, arguments)])
    }

    /// A reply that calls the output tool.
    pub fn output(arguments: impl ToString) -> Self {
        Self::call(super::OUTPUT_TOOL, arguments)
    }

    /// Adds a call to the reply.
    #[must_use]
    pub fn and_call(mut self, name: impl Into<String>, arguments: impl ToString) -> Self {
        self.parts.push(Part::call(name, arguments));
        self
    }

    /// Sets why the model stopped.
    #[must_use]
    pub fn with_finish(self, finish: Finish) -> Self {
        Self { finish, ..self }
    }

    /// Sets the tokens.
    #[must_use]
    pub fn with_usage(self, usage: Usage) -> Self {
        Self { usage, ..self }
    }

    /// A call that the server could not use is the model's mistake, not a failure of the server.
    pub(crate) fn after_unparsed_call(error: Error) -> Result<Self, Error> {
        let note =
            "Your last call could not be read, so nothing was run. Write it again, or answer.";
        match error.remedy() {
            Remedy::Correct => Ok(Self::default().with_finish(Finish::SentBack(note.into()))),
            _ => Err(error),
        }
    }

    /// All the answer text.
    pub fn answer(&self) -> String {
        crate::message::text_of(&self.parts).into_owned()
    }

    /// The tool calls.
    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.parts.iter().filter_map(Part::as_call)
    }
}

/// Why a model stopped. Whether tools run is decided by the reply's content, not by this.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Finish {
    /// It had finished.
    #[default]
    Stop,
    /// The provider has stopped a long turn of its hosted tools. The reply joins the conversation,
    /// and the next request takes it up.
    Unfinished,
    /// It reached its token limit.
    Length,
    /// The provider's filter blocked the prompt or the reply.
    ContentFilter,
    /// It declined, in these words.
    Refusal(String),
    /// It said that it cannot give the output, in these words.
    NoAnswer(String),
    /// A layer will not have the reply acted on. None of its calls runs, and the model is told
    /// this.
    ///
    /// It costs a retry if the reply has calls, or if the model has just been told the same.
    SentBack(String),
    /// The reply is of no use, and is left out of the conversation. The request is made again, and
    /// costs no retry.
    // Format 1 had a second name for it.
    #[serde(alias = "repeated")]
    Discarded,
}
