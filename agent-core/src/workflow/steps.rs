//! Makes the steps of a workflow from what the macros generate.

#![allow(missing_docs, reason = "only generated code names these")]

use std::any::Any;
use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::Outcome;
use super::held::Typed;
use super::key::Key;
use super::node::{Action, Node, Step};
use crate::__private::{Caller, Content, on_blocking_thread};
use crate::tool::{guarded, render};
use crate::{Agent, Error, ErrorKind, RunContext, ToolError};

type Written = Result<Outcome<Vec<Typed>>, ToolError>;

pub(super) fn step_failure(error: ToolError) -> Error {
    error.into_run_error(ErrorKind::Callback, "it")
}

fn step<S, D: ?Sized>(name: String, writes: Vec<Key<S>>, action: Action<S, D>) -> Node<S, D> {
    Node::Step(Step { name, writes, action })
}

pub fn async_step<S: 'static, D: ?Sized + 'static>(
    name: &str,
    writes: Vec<Key<S>>,
    function: impl Fn(RunContext<D>, Arc<S>) -> BoxFuture<'static, Written> + Send + Sync + 'static,
) -> Node<S, D> {
    step(
        name.to_owned(),
        writes,
        Box::new(move |context, input| {
            let work = function(context, input.state);
            Box::pin(async { guarded(work).await.map_err(step_failure) })
        }),
    )
}

pub fn sync_step<S: Send + Sync + 'static, D: ?Sized + 'static>(
    name: &str,
    writes: Vec<Key<S>>,
    function: fn(RunContext<D>, Arc<S>, Caller) -> Written,
) -> Node<S, D> {
    async_step(name, writes, move |context, state| {
        Box::pin(on_blocking_thread(move |caller| function(context, state, caller)))
    })
}

pub fn agent_step<S: Send + Sync + 'static, D: Send + Sync + 'static, O: Send + 'static>(
    agent: Agent<D, O>,
    writes: Vec<Key<S>>,
    assign: fn(&S, O) -> Vec<Typed>,
) -> Node<S, D> {
    let output_key = writes.first().cloned();
    step(
        agent.name().to_owned(),
        writes,
        Box::new(move |context, input| {
            let mut run = match input.suspended {
                Some(mut run) => {
                    // Its journal starts over with this state, decisions included. Only one process
                    // can write that.
                    run.leave_journal();
                    agent.resume(*run, context.deps)
                }
                None => agent.run_with(&*input.prompt, context.deps),
            };
            if let Some(journal) = input.journal {
                run = run.journal(journal);
            }
            let (run, state) =
                (run.state(Arc::clone(&input.state)).budget(&input.budget), input.state);
            let output_key = output_key.clone();
            Box::pin(async move {
                let output = match input.report {
                    Some(report) => run.stream().forward(report).await?,
                    None => run.await?.output,
                };
                let text = (&output as &dyn Any).downcast_ref::<String>().cloned();
                let values = assign(&state, output);
                let message = text.or_else(|| render(&output_key?.json(values.first()?)?).ok());
                Ok(Outcome { message, ..Outcome::new(values) })
            })
        }),
    )
}

/// The value of `item` for each element of a `map`'s list.
pub fn items_of<T: Clone>(item: Content<T>, list: &[T]) -> Vec<Typed> {
    list.iter().cloned().map(item.0).collect()
}

pub fn result_of<T: Clone + Send + Sync + 'static>(_into: Content<Vec<T>>, result: &T) -> Typed {
    Arc::new(result.clone())
}

/// The value of `into`, from what `result_of` gave for each item.
pub fn collected<T: Clone + Send + Sync + 'static>(
    into: Content<Vec<T>>,
    results: Vec<Typed>,
) -> Typed {
    let typed = |result: Typed| {
        result.downcast().expect("`result_of` gave the element type of the same field")
    };
    into.0(results.into_iter().map(typed).map(Arc::unwrap_or_clone).collect())
}

#[diagnostic::on_unimplemented(
    message = "this step returns `{Self}`, which is not one value for each key under its `writes`",
    label = "name the fields that receive this, as in `writes = [total]`; for several, return a tuple"
)]
pub trait OneForEachKey<Values> {
    fn values(self) -> Values;
}

#[diagnostic::do_not_recommend]
impl<T> OneForEachKey<T> for T {
    fn values(self) -> T {
        self
    }
}

pub fn written<Values, T>(outcome: Outcome<T>, assign: impl FnOnce(Values) -> Vec<Typed>) -> Written
where
    T: OneForEachKey<Values>,
{
    let Outcome { value, message, exits_loop } = outcome;
    Ok(Outcome { value: assign(value.values()), message, exits_loop })
}
