//! The one error of building and running an agent.

use std::fmt;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::{Message, RunState, Usage};

pub(crate) type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// What went wrong, to match on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The agent, the model or the run is set up wrongly.
    Config,
    /// The server could not be reached, or the connection broke.
    Connection,
    /// The server stayed silent for too long.
    Timeout,
    /// The provider reported an error. See [`Error::status`].
    Provider,
    /// The server's reply does not follow its protocol.
    Protocol,
    /// The reply ended before its end marker.
    Incomplete,
    /// A reply or a tool's result is past its size limit.
    TooLarge,
    /// The conversation does not fit in the model's context.
    ContextOverflow,
    /// The model stopped at its token limit.
    Truncated,
    /// The model declined to answer.
    Refusal,
    /// The provider's content filter blocked the prompt or the reply.
    ContentFilter,
    /// The model did not correct itself within its retries.
    RetriesExhausted,
    /// A limit on requests, tool calls or tokens was reached.
    LimitExceeded,
    /// A tool failed or panicked. Its error is the source.
    Tool,
    /// An instruction function, a validator, a hook or a workflow step failed. Its error is the source.
    Callback,
    /// Calls wait for a decision. See [`Error::into_state`].
    Paused,
    /// The caller cancelled the run.
    Cancelled,
    /// A record could not be saved or read.
    Storage,
}

/// Why an agent could not be built, or a run gave no output.
///
/// ```
/// # use typed_agent::{Agent, ErrorKind, model::Response, testing::ScriptedModel};
/// let model = ScriptedModel::new([Response::text("Many.")]);
/// let agent = Agent::<(), u32>::builder().model(model).retries(0).build()?;
/// let error = agent.run("How many?").blocking().unwrap_err();
/// assert_eq!((error.kind(), error.usage().requests), (ErrorKind::RetriesExhausted, 1));
/// assert_eq!(error.messages()[1].text(), "Many.");
/// # Ok::<(), typed_agent::Error>(())
/// ```
pub struct Error(Box<Inner>);

struct Inner {
    kind: ErrorKind,
    message: String,
    status: Option<u16>,
    source: Option<BoxError>,
    state: Option<RunState>,
    messages: OnceLock<Vec<Message>>,
}

impl Error {
    /// An error for a [`Model`](crate::Model) or a [`Journal`](crate::run::Journal) to return.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let (message, messages) = (message.into(), OnceLock::new());
        Self(Box::new(Inner { kind, message, status: None, source: None, state: None, messages }))
    }

    pub(crate) fn config(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Config, message)
    }

    /// Sets the underlying error.
    #[must_use]
    pub fn with_source(mut self, source: impl Into<BoxError>) -> Self {
        self.0.source = Some(source.into());
        self
    }

    pub(crate) fn with_status(mut self, status: u16) -> Self {
        self.0.status = Some(status);
        self
    }

    pub(crate) fn with_state(mut self, state: RunState) -> Self {
        self.0.state = Some(state);
        self.0.messages = OnceLock::new();
        self
    }

    pub(crate) fn with_advice(mut self, advice: &str) -> Self {
        self.0.message = format!("{}; {advice}", self.0.message.trim_end_matches('.'));
        self
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The HTTP status of the provider's reply: 200 for an error inside a stream.
    pub fn status(&self) -> Option<u16> {
        self.0.status
    }

    /// What the run had spent.
    pub fn usage(&self) -> Usage {
        self.state().map(RunState::usage).unwrap_or_default()
    }

    /// The conversation so far, with every call answered, so that it can be sent again as it is.
    pub fn messages(&self) -> &[Message] {
        self.0.messages.get_or_init(|| self.state().map(RunState::to_history).unwrap_or_default())
    }

    /// The run where it stopped, if it had started.
    pub fn state(&self) -> Option<&RunState> {
        self.0.state.as_ref()
    }

    /// The run where it stopped, to store or to [`resume`](crate::Agent::resume).
    pub fn into_state(self) -> Option<RunState> {
        self.0.state
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Messages quote models and servers, and end up on terminals.
        f.write_str(&crate::text::printable(&self.0.message))
    }
}

// `main` prints this form, so it is short and leaves the conversation out.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.0.kind)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}
