//! The forms that a validator or an instruction function may take.
//!
//! The `Form` parameters keep apart the impls for sync and async functions, and for a context that
//! is taken by value, by reference or not at all.

use std::future::ready;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::returns::Failure;
use crate::{RunContext, ToolError};

/// What a callback may return where a `T` is wanted.
pub trait Gives<T> {
    fn given(self) -> Result<T, ToolError>;
}

impl Gives<String> for String {
    fn given(self) -> Result<String, ToolError> {
        Ok(self)
    }
}

impl Gives<String> for &str {
    fn given(self) -> Result<String, ToolError> {
        Ok(self.to_owned())
    }
}

impl<T, E: Failure> Gives<T> for Result<T, E> {
    fn given(self) -> Result<T, ToolError> {
        self.map_err(Into::into)
    }
}

pub enum Text {}
pub enum SyncOwned {}
pub enum SyncBorrowed {}
pub enum AsyncOwned {}
pub enum AsyncBorrowed {}
pub enum SyncAlone {}
pub enum AsyncAlone {}

type Given<T> = BoxFuture<'static, Result<T, ToolError>>;

/// A function of the context and an `A` that gives a `T`. Instructions have `NoArgument` for `A`.
pub trait Callback<D: ?Sized, A, T, Form>: Send + Sync + 'static {
    fn start(self: Arc<Self>, context: RunContext<D>, argument: A) -> Given<T>;
}

/// Calls a function with a context `C`, and with `A` unless that is `NoArgument`.
pub trait Takes<C, A>: Send + Sync + 'static {
    type Returns;

    fn call(&self, context: C, argument: A) -> Self::Returns;
}

pub struct NoArgument;
pub struct Argument<O>(pub O);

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

impl<D: ?Sized, A, T: Send + 'static, F> Callback<D, A, T, SyncOwned> for F
where
    F: Takes<RunContext<D>, A, Returns: Gives<T>>,
{
    fn start(self: Arc<Self>, context: RunContext<D>, argument: A) -> Given<T> {
        Box::pin(ready(Takes::call(&*self, context, argument).given()))
    }
}

impl<D: ?Sized, A, T: Send + 'static, F> Callback<D, A, T, SyncBorrowed> for F
where
    F: for<'a> Takes<&'a RunContext<D>, A, Returns: Gives<T>>,
{
    fn start(self: Arc<Self>, context: RunContext<D>, argument: A) -> Given<T> {
        Box::pin(ready(Takes::call(&*self, &context, argument).given()))
    }
}

impl<D: ?Sized + 'static, A: Send + 'static, T, F> Callback<D, A, T, AsyncOwned> for F
where
    F: Takes<RunContext<D>, A, Returns: Future<Output: Gives<T>> + Send>,
{
    fn start(self: Arc<Self>, context: RunContext<D>, argument: A) -> Given<T> {
        Box::pin(async move { Takes::call(&*self, context, argument).await.given() })
    }
}

/// An async function whose future borrows the context for `'a`.
pub trait Borrows<'a, D: ?Sized, A, T>: Send + Sync + 'static {
    fn lend(
        &'a self,
        context: &'a RunContext<D>,
        argument: A,
    ) -> BoxFuture<'a, Result<T, ToolError>>;
}

impl<'a, D: ?Sized + 'a, A, T: 'a, F> Borrows<'a, D, A, T> for F
where
    F: Takes<&'a RunContext<D>, A, Returns: Future<Output: Gives<T>> + Send + 'a>,
{
    fn lend(
        &'a self,
        context: &'a RunContext<D>,
        argument: A,
    ) -> BoxFuture<'a, Result<T, ToolError>> {
        Box::pin(Takes::call(self, context, argument).map(Gives::given))
    }
}

impl<D: ?Sized + 'static, A: Send + 'static, T, F> Callback<D, A, T, AsyncBorrowed> for F
where
    F: for<'a> Borrows<'a, D, A, T>,
{
    fn start(self: Arc<Self>, context: RunContext<D>, argument: A) -> Given<T> {
        Box::pin(async move { (*self).lend(&context, argument).await })
    }
}

/// Calls a function that takes no context, with `A` unless that is `NoArgument`.
pub trait TakesOnly<A>: Send + Sync + 'static {
    type Returns;

    fn call(&self, argument: A) -> Self::Returns;
}

impl<R, F: Fn() -> R + Send + Sync + 'static> TakesOnly<NoArgument> for F {
    type Returns = R;

    fn call(&self, _: NoArgument) -> R {
        self()
    }
}

impl<O, R, F: Fn(O) -> R + Send + Sync + 'static> TakesOnly<Argument<O>> for F {
    type Returns = R;

    fn call(&self, Argument(output): Argument<O>) -> R {
        self(output)
    }
}

impl<D: ?Sized, A, T: Send + 'static, F> Callback<D, A, T, SyncAlone> for F
where
    F: TakesOnly<A, Returns: Gives<T>>,
{
    fn start(self: Arc<Self>, _: RunContext<D>, argument: A) -> Given<T> {
        Box::pin(ready(TakesOnly::call(&*self, argument).given()))
    }
}

impl<D: ?Sized, A: Send + 'static, T, F> Callback<D, A, T, AsyncAlone> for F
where
    F: TakesOnly<A, Returns: Future<Output: Gives<T>> + Send>,
{
    fn start(self: Arc<Self>, _: RunContext<D>, argument: A) -> Given<T> {
        Box::pin(async move { TakesOnly::call(&*self, argument).await.given() })
    }
}

impl<D: ?Sized, F: AsRef<str> + Send + Sync + 'static> Callback<D, NoArgument, String, Text> for F {
    fn start(self: Arc<Self>, _: RunContext<D>, _: NoArgument) -> Given<String> {
        Box::pin(ready((*self).as_ref().given()))
    }
}
