//! How a tool fails.

use std::any::Any;
use std::fmt;

use crate::error::BoxError;
use crate::{Error, ErrorKind};

/// Asks the model to try again, with a message that says what to change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModelRetry(String);

impl ModelRetry {
    /// The model reads `message`.
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }

    /// What the model reads.
    pub fn message(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for ModelRetry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for ModelRetry {}

/// The error of a tool, a validator or a hook. `?` converts any error into it.
///
/// A [`ModelRetry`], also as the cause of another error, goes back to the model. Any other error
/// ends the run, and the model never sees it.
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
pub struct ToolError(pub(crate) Failure);

// Not being `Unpin` is what lets this convert from every boxable error and also into a box,
// without the two overlapping. A bound that never holds is how stable Rust says so.
#[doc(hidden)]
impl Unpin for ToolError where for<'a> &'a Self: Never {}

#[doc(hidden)]
pub trait Never {}

#[derive(Debug)]
pub(crate) enum Failure {
    Signal(Signal),
    Fatal(BoxError),
}

/// A failure that the run handles. It is an error type, so that it survives a trip through anyhow.
#[derive(Clone, Debug)]
pub(crate) enum Signal {
    Retry(ModelRetry),
    /// The arguments or the output did not decode.
    Malformed(String),
    NeedsApproval,
    Deferred,
}

impl fmt::Display for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Retry(ModelRetry(message)) | Self::Malformed(message) => message,
            Self::NeedsApproval => "the call needs approval",
            Self::Deferred => "the call's result is deferred",
        })
    }
}

impl std::error::Error for Signal {}

impl ToolError {
    /// Pauses the run until the call's result is [supplied](crate::RunState::supply).
    pub fn deferred() -> Self {
        Self::signal(Signal::Deferred)
    }

    pub(crate) fn needs_approval() -> Self {
        Self::signal(Signal::NeedsApproval)
    }

    pub(crate) fn signal(signal: Signal) -> Self {
        Self(Failure::Signal(signal))
    }

    /// The message for the model, if this error goes back to it.
    pub fn retry_message(&self) -> Option<&str> {
        match &self.0 {
            Failure::Signal(Signal::Retry(ModelRetry(message)) | Signal::Malformed(message)) => Some(message),
            _ => None,
        }
    }

    /// Whether the call stopped for want of [approval](crate::RunContext::approved).
    pub fn awaits_approval(&self) -> bool {
        matches!(self.0, Failure::Signal(Signal::NeedsApproval))
    }

    fn from_boxed(error: BoxError) -> Self {
        let mut chain = std::iter::successors(Some(&*error as &dyn std::error::Error), |cause| cause.source());
        // What an inner agent's run ended on is not this run's to handle.
        let own = chain.by_ref().take_while(|cause| !cause.is::<Error>());
        let signal = own.into_iter().find_map(|cause| {
            cause.downcast_ref().cloned().map(Signal::Retry).or_else(|| cause.downcast_ref::<Signal>().cloned())
        });
        Self(signal.map_or(Failure::Fatal(error), Failure::Signal))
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
        let source = BoxError::from(self);
        // A limit that nested runs share is this run's limit too.
        let inner = source.downcast_ref::<Error>().map(Error::kind);
        let kind = inner.filter(|inner| *inner == ErrorKind::LimitExceeded).unwrap_or(kind);
        Error::new(kind, format!("{what} failed: {source}")).with_source(source)
    }
}

impl<E: Into<BoxError> + Unpin + 'static> From<E> for ToolError {
    fn from(error: E) -> Self {
        let mut slot = Some(error);
        match (&mut slot as &mut dyn Any).downcast_mut().and_then(Option::take) {
            Some(error) => Self::from_anyhow(error),
            None => Self::from_boxed(slot.expect("only an anyhow error was taken").into()),
        }
    }
}

impl From<ToolError> for BoxError {
    fn from(error: ToolError) -> Self {
        match error.0 {
            Failure::Signal(Signal::Retry(retry)) => Box::new(retry),
            Failure::Signal(signal) => Box::new(signal),
            Failure::Fatal(error) => error,
        }
    }
}

impl From<ToolError> for Box<dyn std::error::Error> {
    fn from(error: ToolError) -> Self {
        BoxError::from(error)
    }
}

impl From<ToolError> for anyhow::Error {
    fn from(error: ToolError) -> Self {
        match error.0 {
            Failure::Signal(Signal::Retry(retry)) => Self::new(retry),
            Failure::Signal(signal) => Self::new(signal),
            Failure::Fatal(error) => Self::from_boxed(error),
        }
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Failure::Signal(signal) => signal.fmt(f),
            Failure::Fatal(error) => error.fmt(f),
        }
    }
}

impl fmt::Debug for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
