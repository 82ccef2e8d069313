//! What a model is asked.

use std::sync::{Arc, LazyLock};

use serde_json::Value;

use super::{RunMemory, Settings, Sink, ToolSpec};
use crate::Message;

/// One request to a model: plain data that borrows from the run, and is cheap to copy.
///
/// A layer changes any part of it before it passes the request on.
///
/// ```
/// use typed_agent::{AnyModel, Error, Model, model::{Request, Response}};
///
/// /// Sends a model only the latest message.
/// struct Forgetful(AnyModel);
///
/// impl Model for Forgetful {
///     fn name(&self) -> &str {
///         self.0.name()
///     }
///
///     async fn request(&self, request: Request<'_>) -> Result<Response, Error> {
///         let latest = Vec::from_iter(request.messages().last().cloned());
///         self.0.request(request.with_messages(&latest)).await
///     }
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Request<'a> {
    instructions: &'a str,
    messages: &'a [Message],
    tools: &'a [Arc<ToolSpec>],
    answer: Answer<'a>,
    settings: &'a Settings,
    sink: Option<&'a dyn Sink>,
    memory: Option<&'a RunMemory>,
}

/// The form that a reply must take.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Answer<'a> {
    /// Text, or calls.
    Text,
    /// Calls only. The tools on offer include the output tools.
    Call,
    /// Calls only. No answer is taken until the tools of these names have returned.
    Required(&'a [String]),
    /// JSON that the provider enforces, or calls.
    Enforced(&'a Arc<ToolSpec>),
    /// JSON that the instructions describe, or calls.
    Described(&'a Arc<ToolSpec>),
}

impl<'a> Request<'a> {
    /// A request for text, with no tools and default settings.
    pub fn new(instructions: &'a str, messages: &'a [Message]) -> Self {
        static DEFAULTS: LazyLock<Settings> = LazyLock::new(Settings::default);
        Self {
            instructions,
            messages,
            tools: &[],
            answer: Answer::Text,
            settings: &DEFAULTS,
            sink: None,
            memory: None,
        }
    }

    /// The system text. It may be empty.
    pub fn instructions(&self) -> &'a str {
        self.instructions
    }

    /// The conversation.
    pub fn messages(&self) -> &'a [Message] {
        self.messages
    }

    /// The tools on offer, output tools included.
    pub fn tools(&self) -> &'a [Arc<ToolSpec>] {
        self.tools
    }

    /// The form that the reply must take.
    pub fn answer(&self) -> Answer<'a> {
        self.answer
    }

    /// Whether the reply must be a tool call.
    pub fn requires_call(&self) -> bool {
        matches!(self.answer, Answer::Call | Answer::Required(_))
    }

    /// The JSON Schema to enforce on the reply's text.
    pub fn schema(&self) -> Option<&'a Value> {
        self.enforced().map(|spec| spec.schema())
    }

    pub(crate) fn enforced(&self) -> Option<&'a Arc<ToolSpec>> {
        match self.answer {
            Answer::Enforced(spec) => Some(spec),
            _ => None,
        }
    }

    /// How to generate.
    pub fn settings(&self) -> &'a Settings {
        self.settings
    }

    /// Where to send the reply as it is generated, if the caller streams.
    pub fn sink(&self) -> Option<&'a dyn Sink> {
        self.sink
    }

    /// Where a model keeps things between the requests of one run. `None` outside a run.
    pub fn memory(&self) -> Option<&'a RunMemory> {
        self.memory
    }

    /// The same request with other instructions.
    #[must_use]
    pub fn with_instructions(self, instructions: &'a str) -> Self {
        Self { instructions, ..self }
    }

    /// The same request with another conversation. The run keeps its own.
    #[must_use]
    pub fn with_messages(self, messages: &'a [Message]) -> Self {
        Self { messages, ..self }
    }

    /// The same request with other tools on offer.
    #[must_use]
    pub fn with_tools(self, tools: &'a [Arc<ToolSpec>]) -> Self {
        Self { tools, ..self }
    }

    /// The same request for another form of reply.
    #[must_use]
    pub fn with_answer(self, answer: Answer<'a>) -> Self {
        Self { answer, ..self }
    }

    /// The same request with other settings.
    #[must_use]
    pub fn with_settings(self, settings: &'a Settings) -> Self {
        Self { settings, ..self }
    }

    /// The same request, streamed to `sink`.
    #[must_use]
    pub fn with_sink(self, sink: &'a dyn Sink) -> Self {
        Self { sink: Some(sink), ..self }
    }

    /// The same request, not streamed. A streamed run then shows the reply once it is whole.
    #[must_use]
    pub fn without_sink(self) -> Self {
        Self { sink: None, ..self }
    }

    pub(crate) fn with_memory(self, memory: &'a RunMemory) -> Self {
        Self { memory: Some(memory), ..self }
    }
}

impl std::fmt::Debug for Request<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Request")
            .field("instructions", &self.instructions)
            .field("messages", &self.messages)
            .field("tools", &self.tools)
            .field("answer", &self.answer)
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}
