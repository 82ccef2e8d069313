//! Fills in an `AgentBuilder` for `#[agent]`.
//!
//! The `Form` parameters keep apart the impls for sync and async functions, and for a context that
//! is taken by value or by reference.

use std::future::ready;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::{AgentBuilder, RunContext, ToolError};

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the output of an agent",
    label = "the model writes this, so it needs `Deserialize` and `JsonSchema`",
    note = "put `#[derive(serde::Deserialize, schemars::JsonSchema)]` on your type"
)]
pub trait AgentOutput: DeserializeOwned + JsonSchema {}

#[diagnostic::do_not_recommend]
impl<O: DeserializeOwned + JsonSchema> AgentOutput for O {}

pub fn agent_builder<D, O>() -> AgentBuilder<D, O>
where
    D: Send + Sync + 'static,
    O: Send + 'static,
    O: AgentOutput,
{
    AgentBuilder::new()
}

pub fn with_template<D: Send + Sync + 'static, O: Send + 'static>(
    builder: AgentBuilder<D, O>,
    fill: fn(&RunContext<D>, &mut String) -> Result<(), ToolError>,
) -> AgentBuilder<D, O> {
    builder.instructions_async(move |context| {
        let mut text = String::new();
        ready(fill(&context, &mut text).map(|()| text))
    })
}

/// What a callback may return where a `T` is wanted.
pub trait Gives<T> {
    fn given(self) -> Result<T, ToolError>;
}

impl Gives<String> for String {
    fn given(self) -> Result<String, ToolError> {
        Ok(self)
    }
}

impl Gives<String> for &'static str {
    fn given(self) -> Result<String, ToolError> {
        Ok(self.to_owned())
    }
}

impl<T, E: Into<ToolError>> Gives<T> for Result<T, E> {
    fn given(self) -> Result<T, ToolError> {
        self.map_err(Into::into)
    }
}

pub enum Text {}
pub enum SyncOwned {}
pub enum SyncBorrowed {}
pub enum AsyncOwned {}
pub enum AsyncBorrowed {}

type Given<T> = BoxFuture<'static, Result<T, ToolError>>;

/// A function of the context and an `A` that gives a `T`. Instructions have `NoArgument` for `A`.
pub trait Callback<D, A, T, Form>: Send + Sync + 'static {
    fn start(self: Arc<Self>, context: RunContext<D>, argument: A) -> Given<T>;
}

/// Calls a function with a context `C`, and with `A` unless that is `NoArgument`.
pub trait Takes<C, A>: Send + Sync + 'static {
    type Returns;

    fn call(&self, context: C, argument: A) -> Self::Returns;
}

pub struct NoArgument;
pub struct Argument<O>(O);

impl<C, R, F: Fn(C) -> R + Send + Sync + 'static> Takes<C, NoArgument> for F {
    type Returns = R;

    fn call(&self, context: C, _: NoArgument) -> R {
        self(context)
    }
}

impl<C, O, R, F: Fn(C, O) -> R + Send + Sync + 'static> Takes<C, Argument<O>> for F {
    type Returns = R;

    fn call(&self, context: C, Argument(output): Argument<O>) -> R {
        self(context, output)
    }
}

impl<D, A, T: Send + 'static, F> Callback<D, A, T, SyncOwned> for F
where
    F: Takes<RunContext<D>, A, Returns: Gives<T>>,
{
    fn start(self: Arc<Self>, context: RunContext<D>, argument: A) -> Given<T> {
        Box::pin(ready(Takes::call(&*self, context, argument).given()))
    }
}

impl<D, A, T: Send + 'static, F> Callback<D, A, T, SyncBorrowed> for F
where
    F: for<'a> Takes<&'a RunContext<D>, A, Returns: Gives<T>>,
{
    fn start(self: Arc<Self>, context: RunContext<D>, argument: A) -> Given<T> {
        Box::pin(ready(Takes::call(&*self, &context, argument).given()))
    }
}

impl<D: 'static, A: Send + 'static, T, F> Callback<D, A, T, AsyncOwned> for F
where
    F: Takes<RunContext<D>, A, Returns: Future<Output: Gives<T>> + Send>,
{
    fn start(self: Arc<Self>, context: RunContext<D>, argument: A) -> Given<T> {
        Box::pin(async move { Takes::call(&*self, context, argument).await.given() })
    }
}

/// An async function whose future borrows the context for `'a`.
pub trait Borrows<'a, D, A, T>: Send + Sync + 'static {
    fn lend(&'a self, context: &'a RunContext<D>, argument: A) -> BoxFuture<'a, Result<T, ToolError>>;
}

impl<'a, D: 'a, A, T: 'a, F> Borrows<'a, D, A, T> for F
where
    F: Takes<&'a RunContext<D>, A, Returns: Future<Output: Gives<T>> + Send + 'a>,
{
    fn lend(&'a self, context: &'a RunContext<D>, argument: A) -> BoxFuture<'a, Result<T, ToolError>> {
        Box::pin(Takes::call(self, context, argument).map(Gives::given))
    }
}

impl<D: 'static, A: Send + 'static, T, F> Callback<D, A, T, AsyncBorrowed> for F
where
    F: for<'a> Borrows<'a, D, A, T>,
{
    fn start(self: Arc<Self>, context: RunContext<D>, argument: A) -> Given<T> {
        Box::pin(async move { (*self).lend(&context, argument).await })
    }
}

impl<D> Callback<D, NoArgument, String, Text> for &'static str {
    fn start(self: Arc<Self>, _: RunContext<D>, _: NoArgument) -> Given<String> {
        Box::pin(ready(self.given()))
    }
}

#[diagnostic::on_unimplemented(
    message = "these are not instructions for an agent whose deps are `{D}`",
    label = "expected text, or `fn(&RunContext<{D}>) -> String`",
    note = "the function may also be async, and may return a `Result`"
)]
pub trait Instructions<D, Form>: Callback<D, NoArgument, String, Form> {}

#[diagnostic::do_not_recommend]
impl<D, Form, F: Callback<D, NoArgument, String, Form>> Instructions<D, Form> for F {}

#[diagnostic::on_unimplemented(
    message = "this is not a validator for an agent with deps `{D}` and output `{O}`",
    label = "expected `fn(&RunContext<{D}>, {O}) -> Result<{O}, ToolError>`, sync or async"
)]
pub trait Validator<D, O, Form>: Callback<D, Argument<O>, O, Form> {}

#[diagnostic::do_not_recommend]
impl<D, O, Form, F: Callback<D, Argument<O>, O, Form>> Validator<D, O, Form> for F {}

pub fn with_instructions<D: Send + Sync + 'static, O: Send + 'static, Form>(
    builder: AgentBuilder<D, O>,
    instructions: impl Instructions<D, Form>,
) -> AgentBuilder<D, O> {
    let instructions = Arc::new(instructions);
    builder.instructions_async(move |context| Arc::clone(&instructions).start(context, NoArgument))
}

pub fn with_validator<D: Send + Sync + 'static, O: Send + 'static, Form>(
    builder: AgentBuilder<D, O>,
    validator: impl Validator<D, O, Form>,
) -> AgentBuilder<D, O> {
    let validator = Arc::new(validator);
    builder.validator_async(move |context, output| Arc::clone(&validator).start(context, Argument(output)))
}
