//! One batch of tool calls.

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tracing::Instrument;

use super::driver::Driver;
use super::engine::{Engine, Offer};
use super::outbox::Note;
use super::{Erased, trace};
use crate::decode::MAX_TEXT;
use crate::hook::Moment;
use crate::run::{CallOutcome, Record};
use crate::text::excerpt;
use crate::tool::{Failure, Signal};
use crate::{Error, ErrorKind, OutputMode, RunContext, Tool, ToolCall, ToolError, Usage};

impl Driver {
    pub(super) async fn call(&mut self, indices: Vec<usize>) -> Result<(), Error> {
        let offer = match self.offer.clone() {
            Some(offer) => offer,
            None => self.current_offer().await?,
        };
        for (call, is_approved, _) in indices.iter().filter_map(|index| self.state.call_facts(*index)) {
            // A tool that a filter hides or a server withdrew is the model's to hear of.
            if is_approved
                && self.engine.offer.tool(&call.name).is_none()
                && !self.engine.definition.toolset.has_dynamic_members()
            {
                let (agent, tool) = (&self.engine.name, &call.name);
                return Err(Error::config(format!(
                    "`{agent}` has no tool `{tool}`, whose call was approved; resume the agent that paused"
                )));
            }
            self.emit(|| Note::ToolCall(call.clone())).await;
        }
        self.reserve(Usage::planned(0, self.state.unstarted(&indices)))?;
        self.commit(Record::Started(indices.clone())).await?;
        let [index] = indices[..] else { return Box::pin(self.call_together(&offer, indices)).await };
        let ctx = self.context_of(Some(index));
        let outcome = answer(&self.engine, &offer, self.mode, ctx, self.started(index)).await?;
        self.end_call(index, outcome).await
    }

    async fn call_together(&mut self, offer: &Offer, indices: Vec<usize>) -> Result<(), Error> {
        let (engine, mode) = (&*self.engine.clone(), self.mode);
        let start = |index| {
            let (ctx, call) = (self.context_of(Some(index)), self.started(index).clone());
            async move { (index, answer(engine, offer, mode, ctx, &call).await) }
        };
        let mut running: FuturesUnordered<_> = indices.into_iter().map(start).collect();
        while let Some((index, outcome)) = running.next().await {
            self.end_call(index, outcome?).await?;
        }
        Ok(())
    }

    fn started(&self, index: usize) -> &ToolCall {
        self.state.call(index).expect("the run accepted its start").0
    }

    async fn end_call(&mut self, index: usize, outcome: CallOutcome) -> Result<(), Error> {
        if let Some(outbox) = &self.outbox
            && !matches!(outcome, CallOutcome::NeedsApproval | CallOutcome::Deferred)
        {
            // The other calls go on meanwhile, so this does not wait for the consumer.
            outbox.push(Note::ToolResult(outcome.clone().into_result(self.started(index))));
        }
        self.commit(Record::Ran { call: index, outcome }).await
    }
}

async fn answer(
    engine: &Engine,
    offer: &Offer,
    mode: Option<OutputMode>,
    ctx: RunContext<Erased>,
    call: &ToolCall,
) -> Result<CallOutcome, Error> {
    let traces_content = engine.definition.traces_content;
    let span = trace::tool(call, ctx.retry(), traces_content);
    let outcome = match offer.tool(&call.name) {
        Some(tool) => run_one(engine, tool, ctx, call).instrument(span.clone()).await,
        None => Ok(unknown(call, offer, mode == Some(OutputMode::Tool))),
    };
    trace::end_tool(&span, outcome.as_ref(), traces_content);
    outcome
}

async fn run_one(
    engine: &Engine,
    tool: &Tool<Erased>,
    ctx: RunContext<Erased>,
    call: &ToolCall,
) -> Result<CallOutcome, Error> {
    let hooks = &engine.definition.hooks;
    let result = async {
        for hook in hooks {
            hook.run(&ctx, Moment::BeforeTool(call)).await?;
        }
        let mut result = tool.call(ctx.clone(), &call.arguments).await?;
        for hook in hooks {
            hook.run(&ctx, Moment::AfterTool(call, &mut result)).await?;
        }
        Ok(result)
    };
    match result.await {
        Ok(result) if result.len() > MAX_TEXT => {
            let message = format!("the result of `{}` is longer than the limit of {} MiB", call.name, MAX_TEXT >> 20);
            Err(Error::new(ErrorKind::TooLarge, message))
        }
        Ok(result) => Ok(CallOutcome::Returned(result)),
        Err(error) => outcome_of(&error)
            .ok_or_else(|| error.into_run_error(ErrorKind::Tool, &format!("the tool `{}`", call.name))),
    }
}

/// The outcome that a failure stands for, unless it ends the run.
pub(super) fn outcome_of(error: &ToolError) -> Option<CallOutcome> {
    let Failure::Signal(signal) = &error.0 else { return None };
    Some(match signal {
        Signal::Retry(retry) => CallOutcome::Retry(retry.message().to_owned()),
        Signal::Malformed(reason) => CallOutcome::Malformed(reason.clone()),
        Signal::NeedsApproval => CallOutcome::NeedsApproval,
        Signal::Deferred => CallOutcome::Deferred,
    })
}

fn unknown(call: &ToolCall, offer: &Offer, names_outputs: bool) -> CallOutcome {
    let specs = if names_outputs { &offer.specs[..] } else { &offer.specs[..offer.tools.len()] };
    let names: Vec<_> = specs.iter().map(|spec| spec.name()).collect();
    let real =
        if names.is_empty() { "Answer without one.".into() } else { format!("The tools are: {}.", names.join(", ")) };
    CallOutcome::Unknown(format!("There is no tool named `{}`. {real}", excerpt(&call.name, 80)))
}
