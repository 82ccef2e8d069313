//! What a model answers.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Part, ToolCall, Usage};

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
        Self::call(crate::output::OUTPUT_TOOL, arguments)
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
    /// It reached its token limit.
    Length,
    /// The provider's filter blocked the prompt or the reply.
    ContentFilter,
    /// It declined, in these words.
    Refusal(String),
    /// A layer threw the reply away, and will ask in another way. It costs no retry.
    Discarded,
    /// Likewise, because the reply only repeated a call that had just been answered.
    #[doc(hidden)]
    Repeated,
}

impl Finish {
    pub(crate) fn is_void(&self) -> bool {
        matches!(self, Self::Discarded | Self::Repeated)
    }
}
