//! The steps of one call: decoding its arguments, and running user code safely.

use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use serde::de::DeserializeOwned;

use super::{Signal, ToolError};
use crate::decode::from_checked;
use crate::message::or_empty_object;
use crate::model::ToolSpec;

/// A call's arguments, as the model wrote them.
#[derive(Clone)]
pub struct Arguments {
    pub(crate) spec: Arc<ToolSpec>,
    pub(crate) text: String,
    pub(crate) lacks_approval: bool,
    /// Decoding then fails with [`Repaired`].
    pub(crate) only_repairs: bool,
}

#[derive(Debug)]
pub(super) struct Repaired(pub String);

impl std::fmt::Display for Repaired {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the arguments were only repaired")
    }
}

impl std::error::Error for Repaired {}

impl Arguments {
    /// The arguments as an `A`. Only valid arguments are put up for approval.
    pub fn decode<A: DeserializeOwned>(&self) -> Result<A, ToolError> {
        let arguments = self.peek()?;
        if self.lacks_approval { Err(ToolError::needs_approval()) } else { Ok(arguments) }
    }

    pub(super) fn peek<A: DeserializeOwned>(&self) -> Result<A, ToolError> {
        let (decoder, text) = (self.spec.decoder()?, or_empty_object(&self.text));
        if self.only_repairs {
            let mut clean = String::new();
            let read = decoder.read(text, &mut |json| {
                from_checked::<A>(json).map(|_| json.clone_into(&mut clean))
            });
            return Err(read.map_or_else(
                |invalid| malformed(&invalid),
                |()| Repaired(crate::decode::without_decoys(&clean)).into(),
            ));
        }
        decoder.decode(text).map_err(|invalid| malformed(&invalid))
    }
}

fn malformed(invalid: &crate::decode::Invalid) -> ToolError {
    ToolError::signal(Signal::Malformed(format!(
        "The arguments are invalid:\n{invalid}\nFix them and call again."
    )))
}

/// Runs sync code on tokio's blocking threads, so that it stalls no other run.
pub async fn run_blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, ToolError> + Send + 'static,
) -> Result<T, ToolError> {
    let span = tracing::Span::current();
    let task = tokio::task::spawn_blocking(move || span.in_scope(work));
    // Work that still waits for a thread must not start after its run is dropped.
    let _unstarted = AbortOnDrop(task.abort_handle());
    task.await.map_err(|error| {
        error.try_into_panic().map_or_else(ToolError::from, |panic| panicked(&*panic))
    })?
}

struct AbortOnDrop(tokio::task::AbortHandle);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// Turns a panic in user code into its error.
pub(crate) async fn guarded<T>(
    work: impl Future<Output = Result<T, ToolError>>,
) -> Result<T, ToolError> {
    AssertUnwindSafe(work).catch_unwind().await.map_err(|panic| panicked(&*panic))?
}

fn panicked(panic: &(dyn Any + Send)) -> ToolError {
    let message = panic
        .downcast_ref::<&str>()
        .copied()
        .or(panic.downcast_ref::<String>().map(String::as_str));
    format!("it panicked: {}", message.unwrap_or("no message")).into()
}
