//! How a tool fails.

use std::any::Any;
use std::error::Error as StdError;
use std::fmt;
use std::ops::Deref;

use super::Question;
use crate::error::BoxError;
use crate::{Error, ErrorKind};

/// Asks the model to try again, with a message that says what to change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModelRetry(RetryCause);

/// The source of a [`ModelRetry`]. An `#[error(transparent)]` variant hides the error that it
/// holds, but passes on that error's source.
#[derive(Clone, PartialEq, Eq)]
struct RetryCause(String);

impl fmt::Debug for RetryCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for RetryCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the model is asked to try again")
    }
}

impl StdError for RetryCause {}

impl ModelRetry {
    /// The model reads `message`.
    pub fn new(message: impl Into<String>) -> Self {
        Self(RetryCause(message.into()))
    }

    /// What the model reads.
    pub fn message(&self) -> &str {
        &self.0.0
    }
}

impl fmt::Display for ModelRetry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl StdError for ModelRetry {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        Some(&self.0)
    }
}

/// The error of a tool, a validator or a hook. `?` converts any error into it.
///
/// A [`ModelRetry`] goes back to the model, and a pause pauses the run. Both do so from inside
/// another error too, as its source or as an `#[error(transparent)]` variant. Any other error ends
/// the run, and the model never sees it.
///
/// ```
/// use typed_agent::{ModelRetry, ToolError};
///
/// /// Reads a page of the manual.
/// #[typed_agent::tool]
/// fn read_page(page: u32) -> Result<String, ToolError> {
///     if page > 12 {
///         return Err(ModelRetry::new("The last page is 12.").into());
///     }
///     Ok(std::fs::read_to_string(format!("manual/{page}.txt"))?)
/// }
///
/// assert_eq!(read_page(13).unwrap_err().retry_message(), Some("The last page is 12."));
/// ```
pub struct ToolError(pub(crate) Cause);

#[derive(Debug)]
pub(crate) enum Cause {
    Signal(Signal),
    Fatal(BoxError),
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Signal(signal) => signal.fmt(f),
            Self::Fatal(error) => error.fmt(f),
        }
    }
}

// A signal travels through other errors as a source, where no wrapper can hide it.
impl StdError for Cause {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        match self {
            Self::Signal(signal) => Some(signal),
            Self::Fatal(error) => error.source(),
        }
    }
}

/// A failure that the run handles. Every variant survives a trip through the user's own errors.
#[derive(Clone, Debug)]
pub(crate) enum Signal {
    Retry(ModelRetry),
    /// The arguments or the output did not decode.
    Malformed(String),
    NeedsApproval,
    Deferred,
    Asked(Box<Question>),
    Failed(String),
}

impl fmt::Display for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Retry(retry) => retry.message(),
            Self::Malformed(message) => message,
            Self::NeedsApproval => "the call needs approval",
            Self::Failed(reason) => reason,
            Self::Deferred => "the call's result is deferred",
            Self::Asked(_) => "the call needs a person's answer",
        })
    }
}

impl StdError for Signal {}

impl Signal {
    fn carried_by(error: &(dyn StdError + 'static)) -> Option<Self> {
        match error.downcast_ref::<RetryCause>() {
            Some(cause) => Some(Self::Retry(ModelRetry(cause.clone()))),
            None => error.downcast_ref().cloned(),
        }
    }
}

impl ToolError {
    /// The error in a box, for a function that returns one. A retry or a pause survives in it.
    pub fn boxed(self) -> Box<dyn StdError + Send + Sync> {
        match self.0 {
            Cause::Signal(Signal::Retry(retry)) => Box::new(retry),
            signal @ Cause::Signal(_) => Box::new(signal),
            Cause::Fatal(error) => error,
        }
    }

    /// Pauses the run until the call's result is [supplied](crate::RunState::supply).
    pub fn deferred() -> Self {
        Self::signal(Signal::Deferred)
    }

    /// An ordinary failure, such as a file that is not there. The model reads `reason`, and it
    /// costs no retry.
    pub fn failed(reason: impl Into<String>) -> Self {
        Self::signal(Signal::Failed(reason.into()))
    }

    /// The reason, if this is an [ordinary failure](Self::failed).
    pub fn failure_message(&self) -> Option<&str> {
        match &self.0 {
            Cause::Signal(Signal::Failed(reason)) => Some(reason),
            _ => None,
        }
    }

    pub(crate) fn needs_approval() -> Self {
        Self::signal(Signal::NeedsApproval)
    }

    pub(crate) fn signal(signal: Signal) -> Self {
        Self(Cause::Signal(signal))
    }

    /// The message for the model, if this error goes back to it.
    pub fn retry_message(&self) -> Option<&str> {
        match &self.0 {
            Cause::Signal(Signal::Retry(retry)) => Some(retry.message()),
            Cause::Signal(Signal::Malformed(message)) => Some(message),
            _ => None,
        }
    }

    /// Whether the call stopped for want of [approval](crate::RunContext::approved).
    pub fn awaits_approval(&self) -> bool {
        matches!(self.0, Cause::Signal(Signal::NeedsApproval))
    }

    /// What the call stopped to [ask](crate::RunContext::ask), if it did.
    pub fn question(&self) -> Option<&Question> {
        match &self.0 {
            Cause::Signal(Signal::Asked(question)) => Some(question),
            _ => None,
        }
    }

    fn from_boxed(error: BoxError) -> Self {
        let chain = std::iter::successors(Some(&*error as &dyn StdError), |&cause| cause.source());
        // What an inner agent's run ended on is not this run's to handle.
        let signal = chain.take_while(|cause| !cause.is::<Error>()).find_map(Signal::carried_by);
        Self(signal.map_or(Cause::Fatal(error), Cause::Signal))
    }

    fn from_anyhow(error: anyhow::Error) -> Self {
        // Only anyhow itself can see a `ModelRetry` that was added as context.
        match error.downcast_ref::<ModelRetry>() {
            Some(retry) => Self::signal(Signal::Retry(retry.clone())),
            None => Self::from_boxed(error.reallocate_into_boxed_dyn_error_without_backtrace()),
        }
    }

    /// The error that ends the run, where `what` is the user's code that failed.
    pub(crate) fn into_run_error(self, kind: ErrorKind, what: &str) -> Error {
        let message = format!("{what} failed: {self}");
        // A signal is not kept as the source: an outer run could take it for its own.
        let Cause::Fatal(source) = self.0 else { return Error::new(kind, message) };
        // A limit that nested runs share is this run's limit too.
        let inner = source.downcast_ref::<Error>().map(Error::kind);
        let kind = inner.filter(|inner| *inner == ErrorKind::LimitExceeded).unwrap_or(kind);
        Error::new(kind, message).with_source(source)
    }
}

impl<E: 'static> From<E> for ToolError
where
    BoxError: From<E>,
{
    fn from(error: E) -> Self {
        let mut slot = Some(error);
        match (&mut slot as &mut dyn Any).downcast_mut().and_then(Option::take) {
            Some(error) => Self::from_anyhow(error),
            None => Self::from_boxed(slot.expect("only an anyhow error was taken").into()),
        }
    }
}

/// Lets a variant of the user's own error be `#[error(transparent)] Tool(#[from] ToolError)`.
impl Deref for ToolError {
    type Target = dyn StdError + Send + Sync;

    fn deref(&self) -> &Self::Target {
        match &self.0 {
            Cause::Signal(_) => &self.0,
            Cause::Fatal(error) => &**error,
        }
    }
}

// With `From`, the conversion from every error would overlap with itself.
impl Into<BoxError> for ToolError {
    fn into(self) -> BoxError {
        self.boxed()
    }
}

impl From<ToolError> for Box<dyn StdError> {
    fn from(error: ToolError) -> Self {
        error.boxed()
    }
}

impl From<ToolError> for anyhow::Error {
    fn from(error: ToolError) -> Self {
        match error.0 {
            Cause::Signal(Signal::Retry(retry)) => Self::new(retry),
            signal @ Cause::Signal(_) => Self::new(signal),
            Cause::Fatal(error) => Self::from_boxed(error),
        }
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
