//! The one error of building and running an agent.

use std::any::Any;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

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
    /// The account's quota or credit is spent, so waiting will not help.
    QuotaExceeded,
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
    /// The model had no value to give for the output, and said so or made one up.
    NoAnswer,
    /// The provider's content filter blocked the prompt or the reply.
    ContentFilter,
    /// The model did not correct itself within its retries.
    RetriesExhausted,
    /// A limit on requests, tool calls, tokens or cost was reached.
    LimitExceeded,
    /// A tool failed or panicked. Its error is the source.
    Tool,
    /// An instruction function, a validator, a hook or a workflow step failed. Its error is the
    /// source.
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
    remedy: Remedy,
    /// The run where it stopped. Only the `run` module knows its type.
    stopped: Option<Box<dyn Any + Send + Sync>>,
}

/// What can be done about a failed request.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Remedy {
    None,
    /// Send it again, at most this often.
    Retry {
        at_most: u32,
    },
    /// Send it again once a rate limit's window has passed, which takes this long if the server
    /// says so.
    Wait(Option<Duration>),
    /// Send it without one of these. The likeliest is first.
    Drop(Vec<Parameter>),
    /// Ask the model again: the server could not use what it meant as a call.
    Correct,
    /// List the tools in the prompt: the model cannot call any.
    ListTools,
    /// The user must take this advice.
    Advise(&'static str),
}

impl Remedy {
    pub(crate) const RETRY: Self = Self::Retry { at_most: u32::MAX };

    pub(crate) fn for_status(status: u16) -> Self {
        match status {
            429 => Self::Wait(None),
            408 | 500.. => Self::RETRY,
            _ => Self::None,
        }
    }
}

/// A part of a request that it can do without.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Parameter {
    TopP,
    Temperature,
    Seed,
    Stop,
    /// This level of thinking.
    Effort,
    /// Any level of thinking.
    Thinking,
    Summary,
    EncryptedReasoning,
    EarlierThinking,
    /// What hosted tools did in earlier replies.
    HostedWork,
    ForcedCall,
    ParallelCalls,
    StreamOptions,
    /// A stream, for a request that has tools.
    StreamedTools,
    MaxTokens,
    Strict,
    Caching,
}

impl Error {
    /// An error for a [`Model`](crate::Model) or a [`Journal`](crate::run::Journal) to return.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Box::new(Inner {
            kind,
            message,
            status: None,
            source: None,
            remedy: Remedy::None,
            stopped: None,
        }))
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

    /// Sets the HTTP status. A [`Retry`](crate::model::Retry) layer sends the request again after
    /// 408, 429 and 5xx.
    #[must_use]
    pub fn with_status(self, status: u16) -> Self {
        self.answered_with(status).with_remedy(Remedy::for_status(status))
    }

    /// Has a [`Retry`](crate::model::Retry) layer send the request again after this wait.
    #[must_use]
    pub fn with_retry_after(self, wait: Duration) -> Self {
        self.with_remedy(Remedy::Wait(Some(wait)))
    }

    /// Sets the status alone.
    pub(crate) fn answered_with(mut self, status: u16) -> Self {
        self.0.status = Some(status);
        self
    }

    pub(crate) fn with_remedy(mut self, remedy: Remedy) -> Self {
        self.0.remedy = remedy;
        self
    }

    pub(crate) fn remedy(&self) -> &Remedy {
        &self.0.remedy
    }

    pub(crate) fn with_message(mut self, message: String) -> Self {
        self.0.message = message;
        self
    }

    pub(crate) fn with_stopped(mut self, stopped: Box<dyn Any + Send + Sync>) -> Self {
        self.0.stopped = Some(stopped);
        self
    }

    pub(crate) fn stopped<T: Any>(&self) -> Option<&T> {
        self.0.stopped.as_ref()?.downcast_ref()
    }

    pub(crate) fn into_stopped<T: Any>(self) -> Option<T> {
        Some(*self.0.stopped?.downcast().ok()?)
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
