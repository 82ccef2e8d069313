//! Interprets what a tool or a step returns.
//!
//! An inherent method wins over a trait's method of the same name. That tells a `Result` or a
//! future from a plain value by its type, and so sees through aliases.

use std::pin::pin;

use futures_util::future::{Either, select};
use serde::Serialize;
use tokio::sync::oneshot;

use super::constants::{Answer, any};
use crate::tool::{rendered, run_blocking};
use crate::workflow::Outcome;
use crate::{ToolError, ToolOutput};

#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}`",
    label = "the result goes to the model as JSON, so it needs `Serialize`",
    note = "put `#[derive(serde::Serialize)]` on your type"
)]
pub trait Serialized: Serialize {}

#[diagnostic::do_not_recommend]
impl<T: Serialize> Serialized for T {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the error of this `Result`",
    label = "it must be an `Error + Send + Sync`",
    note = "write a boxed error as `Box<dyn Error + Send + Sync>`, and derive `thiserror::Error` for a type of your own"
)]
pub trait Failure: Into<ToolError> {}

#[diagnostic::do_not_recommend]
impl<E: Into<ToolError>> Failure for E {}

/// Tells a blocking thread when the call that it works for is dropped.
pub struct Caller(oneshot::Receiver<()>);

pub async fn on_blocking_thread<T: Send + 'static>(
    work: impl FnOnce(Caller) -> Result<T, ToolError> + Send + 'static,
) -> Result<T, ToolError> {
    let (_waiting, caller) = oneshot::channel();
    run_blocking(move || work(Caller(caller))).await
}

pub struct Returned<T>(pub T);

pub struct Settled<T>(pub Result<T, ToolError>);

impl<F: Future> Returned<F> {
    /// Awaits a future that the macro took for a plain value, such as one behind an alias.
    pub fn awaited(self, Caller(gone): Caller) -> Result<Returned<F::Output>, ToolError> {
        match tokio::runtime::Handle::current().block_on(select(gone, pin!(self.0))) {
            Either::Left(_) => Err("the call was cancelled".into()),
            Either::Right((output, _)) => Ok(Returned(output)),
        }
    }

    pub fn output_type(self) -> Returned<F::Output> {
        any()
    }
}

impl<T, E> Returned<Result<T, E>> {
    pub fn settle(self) -> Settled<T>
    where
        E: Failure,
    {
        Settled(self.0.map_err(Into::into))
    }

    pub fn value_type(self) -> Returned<T> {
        any()
    }
}

impl<T> Returned<Result<T, ToolError>> {
    /// Makes the error a `ToolError` if a closure has left its type open.
    pub fn with_known_error(self) -> Result<T, ToolError> {
        self.0
    }
}

impl<T> Returned<Outcome<T>> {
    pub fn outcome(self) -> Outcome<T> {
        self.0
    }

    pub fn is_outcome(&self) -> Answer<true> {
        Answer
    }
}

pub trait PlainReturn<T>: Sized {
    fn with_known_error(self) -> T;

    fn awaited(self, _: Caller) -> Result<Self, ToolError> {
        Ok(self)
    }

    fn settle(self) -> Settled<T> {
        Settled(Ok(self.with_known_error()))
    }

    fn outcome(self) -> Outcome<T> {
        Outcome::new(self.with_known_error())
    }

    fn output_type(self) -> Self {
        self
    }

    fn value_type(self) -> Self {
        self
    }

    fn is_outcome(&self) -> Answer<false> {
        Answer
    }
}

impl<T> PlainReturn<T> for Returned<T> {
    fn with_known_error(self) -> T {
        self.0
    }
}

impl Settled<String> {
    pub fn tool_result(self) -> Result<ToolOutput, ToolError> {
        self.0.map(ToolOutput::text)
    }
}

impl Settled<ToolOutput> {
    pub fn tool_result(self) -> Result<ToolOutput, ToolError> {
        self.0
    }
}

pub trait SerializedReturn<T> {
    fn tool_result(self) -> Result<ToolOutput, ToolError>
    where
        T: Serialized;
}

impl<T> SerializedReturn<T> for Settled<T> {
    fn tool_result(self) -> Result<ToolOutput, ToolError>
    where
        T: Serialized,
    {
        rendered(&self.0?)
    }
}
