//! Runs a `#[step]` function.
//!
//! A step that has to wait becomes a run of one call, which is stored and decided on like an agent's.

#![allow(missing_docs, reason = "only generated code names these")]

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::key::Key;
use super::node::{Done, Input, Node, Step};
use super::steps::{Written, step_failure};
use crate::__private::{Caller, on_blocking_thread};
use crate::agent::nesting::Pace;
use crate::run::{Action, CallOutcome, Journal, Record};
use crate::tool::guarded;
use crate::{Error, RunContext, RunState, ToolError};

pub fn async_step<S: Send + Sync + 'static, D: ?Sized + 'static>(
    name: &'static str,
    writes: Vec<Key<S>>,
    function: impl Fn(RunContext<D>, Arc<S>) -> BoxFuture<'static, Written> + Send + Sync + 'static,
) -> Node<S, D> {
    let function: Arc<Function<S, D>> = Arc::new(function);
    let action = move |context, input| -> BoxFuture<'static, _> {
        Box::pin(run(name, Arc::clone(&function), context, input))
    };
    Node::Step(Step {
        name: name.to_owned(),
        writes,
        needs_approval: false,
        action: Box::new(action),
    })
}

pub fn sync_step<S: Send + Sync + 'static, D: ?Sized + 'static>(
    name: &'static str,
    writes: Vec<Key<S>>,
    function: fn(RunContext<D>, Arc<S>, Caller) -> Written,
) -> Node<S, D> {
    async_step(name, writes, move |context, state| {
        Box::pin(on_blocking_thread(move |caller| function(context, state, caller)))
    })
}

type Function<S, D> = dyn Fn(RunContext<D>, Arc<S>) -> BoxFuture<'static, Written> + Send + Sync;

async fn run<S, D: ?Sized>(
    name: &str,
    function: Arc<Function<S, D>>,
    mut context: RunContext<D>,
    Input { state, suspended: mut call, journal, pace, .. }: Input<S>,
) -> Result<Option<Done>, Error> {
    let journal = journal.as_ref().map(|journal| journal as &dyn Journal);
    let new_call = || Box::new(RunState::of_call(name, false));
    if pace == Pace::BeginAndEnd {
        call.get_or_insert_with(new_call);
    }
    if let Some(call) = &mut call {
        call.catch_up(journal).await?;
        match call.next() {
            Ok(Action::Finish) => return Err(denial(call)),
            _ if pace == Pace::BeginAndEnd => return Ok(None),
            Ok(_) => call.describe_call(0, Arc::make_mut(&mut context.position)),
            Err(pause) => return Err(pause.with_state((**call).clone())),
        }
    }
    let error = match guarded(async { function(context, state).await }).await {
        Ok(outcome) => return Ok(Some(Done { outcome, messages: Vec::new() })),
        Err(error) => error,
    };
    let outcome = match (error.question(), call.as_deref()) {
        (Some(question), _) => CallOutcome::Asked(Box::new(question.clone())),
        _ if error.awaits_approval() => CallOutcome::NeedsApproval,
        // The answers that it was given serve the next attempt too.
        (_, Some(call)) => return Err(step_failure(error).with_state(call.clone())),
        (_, None) => return Err(step_failure(error)),
    };
    let mut call = call.unwrap_or_else(new_call);
    call.catch_up(journal).await?;
    call.commit(Record::Started(vec![0]), journal).await?;
    call.commit(Record::Ran { call: 0, outcome }, journal).await?;
    Err(call.paused().with_state(*call))
}

fn denial(call: &RunState) -> Error {
    step_failure(ToolError::failed(call.only_result().map_or("", |result| &result.content)))
}
