//! Makes the steps of a workflow from what the macros generate.

#![allow(missing_docs, reason = "only generated code names these")]

use std::any::Any;
use std::marker::PhantomData;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Outcome;
use super::builder::Parts;
use super::change::Restore;
use super::node::{Action, Key, Node, Step};
use super::shape::Shape;
use crate::tool::{guarded, render, run_blocking};
use crate::{Agent, Error, ErrorKind, RunContext, ToolError};

type Written = Result<Outcome<Vec<Value>>, ToolError>;

pub(super) fn step_failure(error: ToolError) -> Error {
    error.into_run_error(ErrorKind::Callback, "it")
}

fn step<S, D: ?Sized>(name: String, writes: Vec<Key<S>>, action: Action<S, D>) -> Node<S, D> {
    Node::Step(Step { name, writes, action })
}

pub fn async_step<S: 'static, D: ?Sized + 'static>(
    shape: &Shape,
    writes: Vec<Key<S>>,
    function: impl Fn(RunContext<D>, Arc<S>) -> BoxFuture<'static, Written> + Send + Sync + 'static,
) -> Node<S, D> {
    step(
        shape.name().to_owned(),
        writes,
        Box::new(move |context, input| {
            let work = function(context, input.state);
            Box::pin(async { guarded(work).await.map_err(step_failure) })
        }),
    )
}

pub fn sync_step<S: Send + Sync + 'static, D: ?Sized + 'static>(
    shape: &Shape,
    writes: Vec<Key<S>>,
    function: fn(RunContext<D>, Arc<S>) -> Written,
) -> Node<S, D> {
    async_step(shape, writes, move |context, state| Box::pin(run_blocking(move || function(context, state))))
}

pub fn agent_step<S: Send + Sync + 'static, D: Send + Sync + 'static, O: Send + 'static>(
    agent: Agent<D, O>,
    writes: Vec<Key<S>>,
    encode: fn(&S, O) -> Result<Vec<Value>, ToolError>,
) -> Node<S, D> {
    step(
        agent.name().to_owned(),
        writes,
        Box::new(move |context, input| {
            let mut run = match input.suspended {
                Some(mut run) => {
                    // Its journal starts over with this state, decisions included. Only one process can write that.
                    (run.sequence, run.unsaved) = (0, Vec::new());
                    agent.resume(*run, context.deps)
                }
                None => agent.run_with(&*input.prompt, context.deps),
            };
            if let Some(journal) = input.journal {
                run = run.journal(journal);
            }
            let (run, state) = (run.state(Arc::clone(&input.state)).budget(&input.budget), input.state);
            Box::pin(async move {
                let output = run.await?.output;
                let text = (&output as &dyn Any).downcast_ref::<String>().cloned();
                let values = encode(&state, output).map_err(step_failure)?;
                let message = text.or_else(|| render(values.first()?).ok());
                Ok(Outcome { message, ..Outcome::new(values) })
            })
        }),
    )
}

pub fn assign<S: 'static, T: DeserializeOwned + Send + Sync + 'static>(
    state: &mut S,
    field: fn(&mut S) -> &mut T,
    value: &Value,
) -> serde_json::Result<Restore<S>> {
    let earlier = std::mem::replace(field(state), T::deserialize(value)?);
    Ok(Box::new(move |state| *field(state) = earlier))
}

pub fn items_of<T: Serialize>(_item: PhantomData<T>, list: &[T]) -> Result<Vec<Value>, ToolError> {
    Ok(list.iter().map(serde_json::to_value).collect::<Result<_, _>>()?)
}

pub fn result_of<T: Serialize>(_into: PhantomData<Vec<T>>, result: &T) -> Result<Value, ToolError> {
    Ok(serde_json::to_value(result)?)
}

#[diagnostic::on_unimplemented(
    message = "this step works on the state `{T}`, but the workflow's state is `{Self}`",
    label = "declared with `state = {T}`"
)]
pub trait SameState<T>: Sized {
    fn same<D>(node: Node<T, D>) -> Node<Self, D>;
}

#[diagnostic::do_not_recommend]
impl<T> SameState<T> for T {
    fn same<D>(node: Node<T, D>) -> Node<T, D> {
        node
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a step of a workflow",
    label = "expected an `#[agent]` that has `state = ...`, a `#[step]` function or a `#[workflow]`"
)]
pub trait IsStep {}

/// Serves the entries that lack the macros' inherent items of the same names, with a clear error.
pub trait AnyStep {
    const __SHAPE: Shape = Shape::Invalid;

    fn __step<S, D>(_: &Parts) -> Result<Node<S, D>, Error>
    where
        Self: IsStep,
    {
        unreachable!("no type is `IsStep`")
    }
}

impl<T> AnyStep for T {}
