//! One batch of tool calls.

use std::task::Poll;

use futures_util::StreamExt;
use futures_util::future::{Either, poll_fn};
use futures_util::stream::FuturesUnordered;
use tracing::Instrument;

use super::definition::{Blueprint, Offer};
use super::driver::Driver;
use super::nesting::Unfinished;
use super::{Erased, Event, trace};
use crate::decode::MAX_TEXT;
use crate::hook::Moment;
use crate::run::{Action, CallOutcome, Place, Record};
use crate::text::excerpt;
use crate::tool::{Cause, Signal};
use crate::{Error, ErrorKind, OutputMode, RunContext, Tool, ToolCall, ToolError};

impl Driver {
    pub(super) async fn call(&mut self, indices: Vec<usize>) -> Result<(), Error> {
        let offer = match self.offer.clone() {
            Some(offer) => offer,
            None => self.current_offer().await?,
        };
        for (index, (call, _)) in
            indices.iter().filter_map(|index| Some((*index, self.state.call(*index)?)))
        {
            // A tool that a filter hides or a server withdrew is the model's to hear of.
            let is_gone =
                offer.tool(&call.name).or(self.blueprint.offer.tool(&call.name)).is_none();
            if (self.state.is_decided(index) || self.state.inside(index).is_some())
                && is_gone
                && !self.toolset().has_dynamic_members()
            {
                let (agent, tool) = (&self.blueprint.name, &call.name);
                return Err(Error::config(format!(
                    "`{agent}` has no tool `{tool}`, whose call was approved or has begun; resume the agent that paused"
                )));
            }
            self.emit(|| Event::ToolCall(call.clone())).await;
        }
        if self.budget.is_some() {
            self.state.reserve(&Action::Call(indices.clone()), self.budget.as_ref())?;
        }
        self.commit(Record::Started(indices.clone())).await?;
        let index = match indices[..] {
            [index] if !self.is_agent(index) => index,
            _ => return Box::pin(self.call_together(&offer, indices, None)).await,
        };
        let ctx = self.context_of(Some(index));
        let outcome = answer(&self.blueprint, &offer, self.mode, ctx, self.started(index)).await?;
        self.end_call(index, &offer, outcome).await
    }

    /// Does one action of the run inside a call, for an engine that drives both.
    pub(super) async fn step_inside(&mut self, place: Place, action: Action) -> Result<(), Error> {
        let index = place.call();
        if self.state.inner(&place).is_none() {
            return Err(Error::config(format!("call {index} has no run inside it")));
        }
        let offer = self.current_offer().await?;
        self.call_together(&offer, vec![index], Some((place.step, action))).await
    }

    async fn call_together(
        &mut self,
        offer: &Offer,
        indices: Vec<usize>,
        inner: Option<(String, Action)>,
    ) -> Result<(), Error> {
        let (blueprint, mode) = (&*self.blueprint.clone(), self.mode);
        let (sender, mut reports) = tokio::sync::mpsc::unbounded_channel();
        let start = |index| {
            let (mut ctx, call) = (self.context_of(Some(index)), self.started(index).clone());
            if self.is_agent(index) {
                self.nest(&mut ctx, index, inner.clone(), &sender);
            }
            async move { (index, answer(blueprint, offer, mode, ctx, &call).await) }
        };
        let mut running: FuturesUnordered<_> = indices.into_iter().map(start).collect();
        loop {
            let next = poll_fn(|context| match reports.poll_recv(context) {
                Poll::Ready(Some(report)) => Poll::Ready(Either::Left(report)),
                _ => running.poll_next_unpin(context).map(Either::Right),
            });
            match next.await {
                Either::Left(report) => self.save_inner(report).await?,
                Either::Right(Some((index, outcome))) => {
                    self.end_call(index, offer, outcome?).await?
                }
                Either::Right(None) => return Ok(()),
            }
        }
    }

    fn is_agent(&self, index: usize) -> bool {
        self.state.call(index).is_some_and(|(_, policy)| policy.is_agent)
    }

    fn started(&self, index: usize) -> &ToolCall {
        self.state.call(index).expect("the run accepted its start").0
    }

    /// With no outcome the call stays as started, so the run pauses over it once the other calls
    /// have ended.
    async fn end_call(
        &mut self,
        index: usize,
        offer: &Offer,
        outcome: Option<CallOutcome>,
    ) -> Result<(), Error> {
        let Some(outcome) = outcome else { return Ok(()) };
        if outcome.is_waiting() {
            Box::pin(self.repair(index, offer)).await?;
        } else if let Some(events) = &self.events {
            // The other calls go on meanwhile, so this does not wait for the consumer.
            events.push_result(&outcome.clone().into_result(self.started(index)));
        }
        self.commit(Record::Ran { call: index, outcome }).await
    }

    /// Has the person who decides on a call see the arguments that the tool will get.
    async fn repair(&mut self, index: usize, offer: &Offer) -> Result<(), Error> {
        let (call, ctx) = (self.started(index).clone(), self.context_of(Some(index)));
        let Some(tool) = offer.tool(&call.name) else { return Ok(()) };
        match tool.repair(ctx, &call.arguments).await.filter(|clean| *clean != call.arguments) {
            Some(arguments) => self.commit(Record::Repaired { call_id: call.id, arguments }).await,
            None => Ok(()),
        }
    }
}

/// `None` if it is not known how the call ended.
async fn answer(
    blueprint: &Blueprint,
    offer: &Offer,
    mode: Option<OutputMode>,
    ctx: RunContext<Erased>,
    call: &ToolCall,
) -> Result<Option<CallOutcome>, Error> {
    let traces_content = blueprint.definition.traces_content;
    let span = trace::tool(call, ctx.retry(), traces_content);
    let outcome = match offer.tool(&call.name) {
        Some(tool) => run_one(blueprint, tool, ctx, call).instrument(span.clone()).await,
        None => Ok(Some(unknown(call, offer, mode == Some(OutputMode::Tool)))),
    };
    trace::end_tool(&span, outcome.as_ref().map(Option::as_ref), traces_content);
    outcome
}

async fn run_one(
    blueprint: &Blueprint,
    tool: &Tool<Erased>,
    ctx: RunContext<Erased>,
    call: &ToolCall,
) -> Result<Option<CallOutcome>, Error> {
    let hooks = &blueprint.definition.hooks;
    let handle = |error: ToolError| {
        outcome_of(&error).ok_or_else(|| {
            error.into_run_error(ErrorKind::Tool, &format!("the tool `{}`", call.name))
        })
    };
    let is_under_way = super::nesting::is_under_way(&ctx);
    let result = async {
        for hook in hooks.iter().filter(|_| !is_under_way) {
            hook.run(&ctx, Moment::BeforeTool(call)).await?;
        }
        tool.run(ctx.clone(), &call.arguments).await
    };
    let mut outcome = match result.await {
        Ok(output) => CallOutcome::Returned(output),
        // The time that ran out may be that of another tool, which this one called.
        Err(error) if error.is_timeout() && tool.options.is_idempotent => {
            CallOutcome::Retry(error.to_string())
        }
        Err(error) if error.is_timeout() => return Ok(None),
        Err(ToolError(Cause::Fatal(error))) if error.is::<Unfinished>() => return Ok(None),
        // An engine decides by the error's own kind whether to try the step again.
        Err(ToolError(Cause::Fatal(error)))
            if super::nesting::is_stepwise(&ctx) && error.is::<Error>() =>
        {
            return Err(*error.downcast().expect("it is one"));
        }
        Err(error) => handle(error)?,
    };
    // Hooks change what the model reads, but not what the run itself has to know.
    let own_data = match &outcome {
        CallOutcome::Returned(output) if blueprint.definition.ending_tools.contains(&call.name) => {
            Some(super::check::as_output(output))
        }
        CallOutcome::Returned(output) => {
            output.json.as_ref().filter(|json| crate::tool::lists_found_tools(json)).cloned()
        }
        _ => None,
    };
    for hook in hooks {
        let (text, json) = match &mut outcome {
            CallOutcome::Returned(output) => (&mut output.text, Some(&mut output.json)),
            CallOutcome::Failed(text) | CallOutcome::Retry(text) | CallOutcome::Malformed(text) => {
                (text, None)
            }
            _ => break,
        };
        let before = json.as_ref().filter(|json| json.is_some()).map(|_| text.clone());
        match (hook.run(&ctx, Moment::AfterTool(call, text)).await, json) {
            (Err(error), _) => outcome = handle(error)?,
            // What the hook took out of the text must not live on in the data.
            (Ok(()), Some(json)) if before.is_some_and(|before| before != *text) => {
                *json = text.parse().ok()
            }
            (Ok(()), _) => {}
        }
    }
    if matches!(&outcome, CallOutcome::Returned(output) if output.size() > MAX_TEXT) {
        let message = format!(
            "the result of `{}` is longer than the limit of {} MiB",
            call.name,
            MAX_TEXT >> 20
        );
        return Err(Error::new(ErrorKind::TooLarge, message));
    }
    if let (CallOutcome::Returned(output), Some(data)) = (&mut outcome, own_data) {
        output.json = Some(data);
    }
    Ok(Some(outcome))
}

/// The outcome that a failure stands for, unless it ends the run.
pub(super) fn outcome_of(error: &ToolError) -> Option<CallOutcome> {
    let Cause::Signal(signal) = &error.0 else { return None };
    Some(match signal {
        Signal::Retry(retry) => CallOutcome::Retry(retry.message().to_owned()),
        Signal::Malformed(reason) => CallOutcome::Malformed(reason.clone()),
        Signal::Failed(reason) => CallOutcome::Failed(reason.clone()),
        Signal::NeedsApproval => CallOutcome::NeedsApproval,
        Signal::Deferred => CallOutcome::Deferred,
        Signal::Asked(question) => CallOutcome::Asked(question.clone()),
    })
}

fn unknown(call: &ToolCall, offer: &Offer, names_outputs: bool) -> CallOutcome {
    let specs = if names_outputs { &offer.specs[..] } else { &offer.specs[..offer.tools.len()] };
    let names: Vec<_> = specs.iter().map(|spec| spec.name()).collect();
    let real = if names.is_empty() {
        "Answer without one.".into()
    } else {
        format!("The tools are: {}.", names.join(", "))
    };
    CallOutcome::Unknown(format!("There is no tool named `{}`. {real}", excerpt(&call.name, 80)))
}
