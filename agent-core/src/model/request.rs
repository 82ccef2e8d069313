//! What a model is asked.

use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use std::task::{Context, Poll};

use serde_json::Value;

use super::Settings;
use super::grammar::Transcript;
use crate::decode::Decoder;
use crate::providers::{EncodedHistory, LastHead};
use crate::{Error, Message, lock};

/// One request to a model. It borrows from the run, and is cheap to copy.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub(crate) instructions: &'a str,
    pub(crate) messages: &'a [Message],
    /// How many of the messages the run's next request will start with.
    pub(crate) settled: usize,
    pub(crate) tools: &'a [Arc<ToolSpec>],
    pub(crate) answer: Answer<'a>,
    pub(crate) settings: &'a Settings,
    pub(crate) sink: Option<&'a dyn Sink>,
    /// Whether a reply in this run was malformed or discarded.
    pub(crate) has_stumbled: bool,
    /// Whether the last reply was thrown away for repeating a call.
    pub(crate) is_repeat: bool,
    /// Whether a `Grammar` wrote it, so that another within has nothing to do.
    pub(crate) is_from_grammar: bool,
    pub(crate) cache: Option<&'a RunCache>,
    /// Unset by whatever changes the settings, the tools or the schema.
    pub(crate) last_head: Option<&'a LastHead>,
}

/// The form that the reply must take.
#[derive(Clone, Copy)]
pub(crate) enum Answer<'a> {
    /// Text, or calls.
    Text,
    /// Calls only.
    Call,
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
            settled: messages.len(),
            tools: &[],
            answer: Answer::Text,
            settings: &DEFAULTS,
            sink: None,
            has_stumbled: false,
            is_repeat: false,
            is_from_grammar: false,
            cache: None,
            last_head: None,
        }
    }

    /// The same request with other settings.
    #[must_use]
    pub fn with_settings(self, settings: &'a Settings) -> Self {
        Self { settings, last_head: None, ..self }
    }

    /// The same request, streamed to `sink`.
    #[must_use]
    pub fn with_sink(self, sink: &'a dyn Sink) -> Self {
        Self { sink: Some(sink), ..self }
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

    /// Whether the reply must be a tool call.
    pub fn requires_call(&self) -> bool {
        matches!(self.answer, Answer::Call)
    }

    /// The JSON Schema to enforce on the reply's text.
    pub fn schema(&self) -> Option<&'a Value> {
        self.enforced().map(ToolSpec::schema)
    }

    pub(crate) fn enforced(&self) -> Option<&'a ToolSpec> {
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
}

/// A piece of a streamed reply.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Delta<'a> {
    /// More answer text.
    Text(&'a str),
    /// More reasoning.
    Thinking(&'a str),
    /// More of a call's arguments.
    Arguments {
        /// Tells the calls of one reply apart.
        call: usize,
        /// The tool's name.
        name: &'a str,
        /// The next piece of JSON text.
        json: &'a str,
    },
    /// What was sent so far is void, and the reply starts again.
    Restart,
}

/// Takes the pieces of a streamed reply.
pub trait Sink: Send + Sync {
    /// Hands over a piece.
    fn send(&self, delta: Delta<'_>);

    /// Ready once the consumer has caught up.
    fn poll_ready(&self, _context: &mut Context<'_>) -> Poll<()> {
        Poll::Ready(())
    }
}

impl dyn Sink + '_ {
    /// Waits for the consumer. A model awaits this before it reads or generates more.
    pub async fn ready(&self) {
        std::future::poll_fn(|context| self.poll_ready(context)).await;
    }
}

/// A tool as a model sees it.
pub struct ToolSpec {
    name: String,
    description: String,
    schema: Value,
    decoder: OnceLock<Arc<Decoder>>,
    /// The tool's JSON for each wire format that has asked for it.
    encoded: Mutex<Vec<(&'static str, Arc<str>)>>,
}

impl ToolSpec {
    /// `schema` is in normal form.
    pub(crate) fn new(name: String, description: String, schema: Value) -> Self {
        Self { name, description, schema, decoder: OnceLock::new(), encoded: Mutex::default() }
    }

    pub(crate) fn renamed(&self, name: String) -> Self {
        Self { decoder: self.decoder.clone(), ..Self::new(name, self.description.clone(), self.schema.clone()) }
    }

    /// The name that calls use.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the tool does.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The JSON Schema of its arguments.
    pub fn schema(&self) -> &Value {
        &self.schema
    }

    pub(crate) fn decoder(&self) -> Result<&Decoder, Error> {
        if let Some(decoder) = self.decoder.get() {
            return Ok(decoder);
        }
        let decoder = Decoder::new(&self.schema)
            .map_err(|reason| Error::config(format!("the schema of `{}` cannot be used: {reason}", self.name)))?;
        Ok(self.decoder.get_or_init(|| Arc::new(decoder)))
    }

    /// Runs `encode` once for each `format`.
    pub(crate) fn encoded(&self, format: &'static str, encode: impl FnOnce(&Self) -> Value) -> Arc<str> {
        let mut encoded = lock(&self.encoded);
        if let Some((_, json)) = encoded.iter().find(|(known, _)| *known == format) {
            return json.clone();
        }
        let json: Arc<str> = encode(self).to_string().into();
        encoded.push((format, json.clone()));
        json
    }
}

impl std::fmt::Debug for ToolSpec {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { name, description, schema, .. } = self;
        let mut spec = f.debug_struct("ToolSpec");
        spec.field("name", name).field("description", description).field("schema", &format_args!("{schema}")).finish()
    }
}

/// What models keep between the requests of one run, while its messages only grow.
#[derive(Default)]
pub(crate) struct RunCache {
    /// One for each model, since a fallback shares the run.
    pub encoded: Mutex<Vec<EncodedHistory>>,
    pub transcript: Mutex<Option<Box<Transcript>>>,
}
