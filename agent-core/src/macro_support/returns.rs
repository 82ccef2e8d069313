//! Interprets what a tool or a step returns.
//!
//! An inherent method wins over a trait's method of the same name. That tells a `Result` from a
//! plain value by its type, and so sees through aliases.

use serde::Serialize;

use crate::ToolError;
use crate::tool::render;
use crate::workflow::Outcome;

#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}`",
    label = "the result goes to the model as JSON, so it needs `Serialize`",
    note = "put `#[derive(serde::Serialize)]` on your type"
)]
pub trait ToolOutput: Serialize {}

#[diagnostic::do_not_recommend]
impl<T: Serialize> ToolOutput for T {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an error type",
    label = "the error of this `Result` must convert to `ToolError`",
    note = "implement `std::error::Error` for it, or return `ToolError`, `ModelRetry` or `anyhow::Error`"
)]
pub trait Failure: Into<ToolError> {}

#[diagnostic::do_not_recommend]
impl<E: Into<ToolError>> Failure for E {}

pub struct Returned<T>(pub T);

pub struct Settled<T>(pub Result<T, ToolError>);

impl<T, E> Returned<Result<T, E>> {
    pub fn settle(self) -> Settled<T>
    where
        E: Failure,
    {
        Settled(self.0.map_err(Into::into))
    }
}

impl<T> Returned<Outcome<T>> {
    pub fn outcome(self) -> Outcome<T> {
        self.0
    }
}

pub trait PlainReturn<T> {
    fn settle(self) -> Settled<T>;
    fn outcome(self) -> Outcome<T>;
}

impl<T> PlainReturn<T> for Returned<T> {
    fn settle(self) -> Settled<T> {
        Settled(Ok(self.0))
    }

    fn outcome(self) -> Outcome<T> {
        Outcome::new(self.0)
    }
}

impl Settled<String> {
    pub fn tool_result(self) -> Result<String, ToolError> {
        self.0
    }
}

pub trait SerializedReturn<T> {
    fn tool_result(self) -> Result<String, ToolError>
    where
        T: ToolOutput;
}

impl<T> SerializedReturn<T> for Settled<T> {
    fn tool_result(self) -> Result<String, ToolError>
    where
        T: ToolOutput,
    {
        render(&self.0?)
    }
}
