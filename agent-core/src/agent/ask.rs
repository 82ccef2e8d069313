//! One request to the model.

use std::borrow::Cow;

use tracing::Instrument;

use super::definition::{Blueprint, Instruction, Offer, join_instructions};
use super::driver::Driver;
use super::{Event, inspection, trace};
use crate::hook::Moment;
use crate::model::{Answer, Finish, RateLimit, Request, Response, RunMemory};
use crate::run::{Action, CallPolicy, Record};
use crate::tool::guarded;
use crate::{Error, ErrorKind, OutputMode, ToolError, Usage};

/// Far above what models do, and low enough that one reply cannot start endless work.
const MOST_CALLS: usize = 1024;

fn hook_failed(error: ToolError) -> Error {
    error.into_run_error(ErrorKind::Callback, "a hook")
}

impl Driver {
    pub(super) async fn ask(&mut self) -> Result<(), Error> {
        if self.follow_transfers(self.state.messages.len() - 1)? {
            Box::pin(self.take_over()).await?;
        }
        if self.steering.is_some() {
            Box::pin(self.take_steering()).await?;
        }
        let blueprint = self.blueprint.clone();
        let has_hooks = !blueprint.definition.hooks.is_empty();
        if has_hooks {
            Box::pin(self.rewrite_history(&blueprint)).await?;
        }
        let offer = self.current_offer().await?;
        let mut response = self.request(&blueprint, &offer).await?;
        if let Some(budget) = &self.budget {
            budget.charge(response.usage);
        }
        response.model.get_or_insert_with(|| self.model.name().into());
        if let Some(events) = &self.events {
            events.end_reply(&response);
        }
        let accepted = match response.finish {
            Finish::Discarded => {
                self.report_discarded(&response);
                Ok(())
            }
            _ if has_hooks => Box::pin(self.after_response(&blueprint, &mut response)).await,
            _ => Ok(()),
        };
        if let Err(refusal) = accepted.and_then(|()| check_size(&response)) {
            self.commit(Record::Spent(Usage { requests: 1, ..response.usage })).await?;
            return Err(refusal);
        }
        let policies =
            response.calls().map(|call| policy(&call.name, &blueprint, &offer)).collect();
        self.offer = Some(offer);
        self.commit(Record::Replied { response, policies }).await?;
        // The reply's tokens may have overdrawn the budget.
        self.state.reserve(&Action::Check, self.budget.as_ref())
    }

    /// The agent that was handed the conversation brings its own rules, and its own view of the
    /// history.
    async fn take_over(&mut self) -> Result<(), Error> {
        for record in self.state.handover(self.blueprint.rules.clone()) {
            self.commit(record).await?;
        }
        self.emit(|| Event::HandedOff(self.blueprint.name.clone())).await;
        Ok(())
    }

    async fn request(&mut self, blueprint: &Blueprint, offer: &Offer) -> Result<Response, Error> {
        let mut instructions = match (&blueprint.fixed_instructions, &self.additions) {
            (Some(fixed), None) => Cow::from(fixed),
            _ => Box::pin(self.instructions(blueprint)).await?.into(),
        };
        let missing: Vec<_> = self.state.missing_tools.iter().cloned().collect();
        if let Some(name) = missing.iter().find(|name| offer.tool(name).is_none()) {
            return Err(Error::config(format!(
                "the required tool `{name}` is not on offer at this step"
            )));
        }
        let functions = &offer.specs[..offer.tools.len()];
        let (tools, answer) = match (&blueprint.output, self.mode) {
            _ if !missing.is_empty() => (functions, Answer::Required(&missing)),
            (Some(_), _) if blueprint.definition.from_text.is_some() => {
                (&offer.specs[..], Answer::Text)
            }
            (Some(output), Some(OutputMode::Native)) => {
                (functions, Answer::Enforced(&output.whole.spec))
            }
            (Some(output), Some(OutputMode::Prompted)) => {
                instructions =
                    join_instructions(vec![instructions.into_owned(), output.prompt.clone()])
                        .into();
                (functions, Answer::Described(&output.whole.spec))
            }
            (Some(_), _) => (&offer.specs[..], Answer::Call),
            (None, _) => (functions, Answer::Text),
        };
        let hooks = &blueprint.definition.hooks;
        let ctx = (!hooks.is_empty()).then(|| self.context());
        self.memory.set_history(self.state.sent_messages());
        let own_settings =
            self.additions.as_ref().and_then(|additions| additions.settings.as_ref());
        let mut request = Request::new(&instructions, self.state.sent_messages())
            .with_tools(tools)
            .with_answer(answer)
            .with_settings(own_settings.unwrap_or(&blueprint.definition.settings))
            .with_memory(&self.memory);
        // The run may have its own model, settings or tools, which `build` has not seen.
        let has_more = !tools.is_empty() || request.schema().is_some();
        self.model.check_hosted(&request.settings().hosted_tools, has_more)?;
        for (hook, ctx) in hooks.iter().zip(ctx.iter().cycle()) {
            hook.run(ctx, Moment::Request(request)).await.map_err(hook_failed)?;
        }
        self.state.reserve(&Action::Ask, self.budget.as_ref())?;
        if let Some(events) = &self.events {
            events.begin_reply(self.model.name(), answer);
            inspection::report(events, request);
            request = request.with_sink(&**events);
        }
        let traces_content = blueprint.definition.traces_content;
        let span = trace::request(&self.model, &request, traces_content);
        let mut response = match &RateLimit::of_task()[..] {
            [] => self.model.request(request).instrument(span.clone()).await,
            limits => {
                let limited = RateLimit::request(limits, &self.model, request);
                Box::pin(limited).instrument(span.clone()).await
            }
        };
        if let Ok(response) = &mut response {
            response.usage.note_if_uncounted();
        }
        trace::end_request(span, response.as_ref(), traces_content);
        response.or_else(Response::after_unparsed_call)
    }

    /// It joins no conversation, so nothing else tells a stream that its request has ended.
    fn report_discarded(&self, response: &Response) {
        if let Some(events) = &self.events {
            let model = response.model.clone().unwrap_or_default();
            events.push(Event::RequestEnd {
                model,
                usage: Usage { requests: 1, ..response.usage },
                calls: Vec::new(),
            });
        }
    }

    async fn after_response(
        &mut self,
        blueprint: &Blueprint,
        response: &mut Response,
    ) -> Result<(), Error> {
        let ctx = self.context();
        for hook in &blueprint.definition.hooks {
            hook.run(&ctx, Moment::Response(response)).await.map_err(hook_failed)?;
        }
        Ok(())
    }

    async fn rewrite_history(&mut self, blueprint: &Blueprint) -> Result<(), Error> {
        let ctx = self.context();
        for hook in &blueprint.definition.hooks {
            let mut rewritten = None;
            hook.run(&ctx, Moment::History(self.state.sent_messages(), &mut rewritten))
                .await
                .map_err(hook_failed)?;
            if let Some(messages) = rewritten {
                self.memory = RunMemory::default();
                self.commit(Record::rewritten(self.state.sent_messages(), messages)).await?;
            }
        }
        Ok(())
    }

    async fn instructions(&mut self, blueprint: &Blueprint) -> Result<String, Error> {
        let (ctx, mut parts) = (self.context(), Vec::new());
        for instruction in &blueprint.definition.instructions {
            parts.push(match instruction {
                Instruction::Text(text) => text.clone(),
                Instruction::Function(make) => {
                    guarded(async { make(ctx.clone(), ()).await }).await.map_err(|error| {
                        error.into_run_error(ErrorKind::Callback, "making the instructions")
                    })?
                }
            });
        }
        parts.extend(self.additions.iter().flat_map(|additions| additions.instructions.clone()));
        Ok(join_instructions(parts))
    }
}

fn check_size(response: &Response) -> Result<(), Error> {
    match response.calls().nth(MOST_CALLS) {
        Some(_) => Err(Error::new(
            ErrorKind::TooLarge,
            format!("the reply has more than the limit of {MOST_CALLS} tool calls"),
        )),
        None => Ok(()),
    }
}

fn policy(name: &str, blueprint: &Blueprint, offer: &Offer) -> CallPolicy {
    let options = offer.tool(name).map(|tool| &tool.options);
    CallPolicy {
        retries: options.and_then(|options| options.retries).unwrap_or(blueprint.tool_retries()),
        is_sequential: options.is_some_and(|options| options.is_sequential),
        is_idempotent: options.is_none_or(|options| options.is_idempotent),
        is_agent: options.is_some_and(|options| options.is_agent),
        ends_run: blueprint.definition.ending_tools.contains(name),
    }
}
