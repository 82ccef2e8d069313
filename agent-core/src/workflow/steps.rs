//! Makes the steps of a workflow from what the macros generate.

#![allow(missing_docs, reason = "only generated code names these")]

use std::any::Any;
use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::Outcome;
use super::held::Typed;
use super::key::Key;
use super::node::{Done, Input, Node, Step};
use crate::__private::Content;
use crate::tool::{guarded, render};
use crate::{Agent, Error, ErrorKind, RunContext, ToolError};

pub(super) type Written = Result<Outcome<Vec<Typed>>, ToolError>;

/// What a step says to the model whose tool its workflow is.
#[derive(Debug)]
pub(super) struct ForModel(pub String);

impl std::fmt::Display for ForModel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for ForModel {}

pub(super) fn step_failure(error: ToolError) -> Error {
    let words = error.failure_message().or(error.retry_message()).map(str::to_owned);
    let error = error.into_run_error(ErrorKind::Callback, "it");
    match words {
        Some(words) => error.with_source(ForModel(words)),
        None => error,
    }
}

/// Fills in the template of an agent's user message.
type Template<S, D> = fn(&S, &D, &mut String) -> Result<(), ToolError>;

pub struct AgentStep<S, D, O> {
    pub agent: Agent<D, O>,
    pub writes: Vec<Key<S>>,
    pub assign: fn(&S, O) -> Vec<Typed>,
    pub prompt: Option<Template<S, D>>,
    pub keeps_history: bool,
}

impl<S: Send + Sync + 'static, D: Send + Sync + 'static, O: Send + 'static> AgentStep<S, D, O> {
    pub fn into_node(self) -> Node<S, D> {
        let (name, writes) = (self.agent.name().to_owned(), self.writes.clone());
        let needs_approval = self.agent.needs_approval();
        let step = Arc::new(self);
        let action = move |context, input| -> BoxFuture<'static, _> {
            Box::pin(Arc::clone(&step).run(context, input))
        };
        Node::Step(Step { name, writes, needs_approval, action: Box::new(action) })
    }

    async fn run(
        self: Arc<Self>,
        context: RunContext<D>,
        input: Input<S>,
    ) -> Result<Option<Done>, Error> {
        let mut run = match input.suspended {
            Some(run) => self.agent.resume(*run, context.deps),
            None => {
                let own = self.own_prompt(&input.state, &context.deps).await?;
                let prompt = if own.trim().is_empty() { &*input.prompt } else { &own };
                self.agent.run_with(prompt, context.deps).history(input.history)
            }
        };
        if let Some(journal) = input.journal {
            run = run.journal(journal);
        }
        let run = run.state(Arc::clone(&input.state)).budget(&input.budget);
        let Some(result) = run.advance(&input.pace, input.report).await? else { return Ok(None) };
        let messages = if self.keeps_history { result.new_messages().to_vec() } else { Vec::new() };
        let text = (&result.output as &dyn Any).downcast_ref::<String>().cloned();
        let values = (self.assign)(&input.state, result.output);
        let message = text.or_else(|| render(&self.writes.first()?.json(values.first()?)?).ok());
        Ok(Some(Done { outcome: Outcome { message, ..Outcome::new(values) }, messages }))
    }

    async fn own_prompt(&self, state: &S, deps: &D) -> Result<String, Error> {
        let mut text = String::new();
        if let Some(template) = self.prompt {
            guarded(async { template(state, deps, &mut text) }).await.map_err(step_failure)?;
        }
        Ok(text)
    }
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
