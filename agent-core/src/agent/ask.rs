//! One request to the model.

use std::borrow::Cow;

use tracing::Instrument;

use super::driver::Driver;
use super::engine::{Engine, Instruction, join_instructions};
use super::trace;
use crate::hook::Moment;
use crate::model::{Answer, Request, Response, RunCache, Sink};
use crate::providers::is_unparsed_call;
use crate::run::{CallPolicy, Record};
use crate::tool::guarded;
use crate::{Error, ErrorKind, OutputMode, ToolError, Usage, text_calls};

/// Far above what models do, and low enough that one reply cannot start endless work.
const MOST_CALLS: usize = 1024;

fn hook_failed(error: ToolError) -> Error {
    error.into_run_error(ErrorKind::Callback, "a hook")
}

impl Driver {
    pub(super) async fn ask(&mut self) -> Result<(), Error> {
        let engine = self.engine.clone();
        let hooks = &engine.definition.hooks;
        if !hooks.is_empty() {
            Box::pin(self.rewrite_history(&engine)).await?;
        }
        let mut instructions = match &engine.fixed_instructions {
            Some(fixed) => Cow::from(fixed),
            None => Box::pin(self.instructions(&engine)).await?.into(),
        };
        let offer = self.current_offer().await?;
        let ctx = (!hooks.is_empty()).then(|| self.context());

        let functions = &offer.specs[..offer.tools.len()];
        if let Some(name) = self.state.missing_tools.iter().find(|name| offer.tool(name).is_none()) {
            return Err(Error::config(format!("the required tool `{name}` is not on offer at this step")));
        }
        let (tools, answer) = match (&engine.output, self.mode) {
            _ if !self.state.missing_tools.is_empty() => (functions, Answer::Call),
            (Some(output), Some(OutputMode::Native)) => (functions, Answer::Enforced(&output.whole.spec)),
            (Some(output), Some(OutputMode::Prompted)) => {
                instructions = join_instructions(vec![instructions.into_owned(), output.prompt.clone()]).into();
                (functions, Answer::Described(&output.whole.spec))
            }
            (Some(_), _) => (&offer.specs[..], Answer::Call),
            (None, _) => (functions, Answer::Text),
        };
        let request = Request {
            instructions: &instructions,
            messages: self.state.sent_messages(),
            settled: self.state.sent_messages().len(),
            tools,
            answer,
            settings: &engine.definition.settings,
            sink: self.outbox.as_deref().map(|outbox| outbox.begin_reply(answer) as &dyn Sink),
            has_stumbled: self.state.has_stumbled,
            is_repeat: self.state.is_repeat,
            is_from_grammar: false,
            cache: Some(&self.cache),
            last_head: Some(&offer.last_head),
        };
        for (hook, ctx) in hooks.iter().zip(ctx.iter().cycle()) {
            hook.run(ctx, Moment::Request(request)).await.map_err(hook_failed)?;
        }
        self.reserve(Usage::planned(1, 0))?;
        let traces_content = engine.definition.traces_content;
        let span = trace::request(&self.model, &request, traces_content);
        let response = self.model.request(request).instrument(span.clone()).await;
        trace::end_request(span, response.as_ref(), traces_content);

        // An empty reply gets a correction.
        let mut response =
            response.or_else(|error| if is_unparsed_call(&error) { Ok(Response::default()) } else { Err(error) })?;
        let usage = response.usage;
        self.charge(usage);
        if let Some(outbox) = &self.outbox {
            outbox.end_reply(&response);
        }
        text_calls::recover(&mut response, &request);
        let mut refusal = None;
        for (hook, ctx) in hooks.iter().zip(ctx.iter().cycle()) {
            if refusal.is_none() && !response.finish.is_void() {
                refusal = hook.run(ctx, Moment::Response(&mut response)).await.err().map(hook_failed);
            }
        }
        if response.calls().nth(MOST_CALLS).is_some() {
            refusal = Some(Error::new(
                ErrorKind::TooLarge,
                format!("the reply has more than the limit of {MOST_CALLS} tool calls"),
            ));
        }
        if let Some(refusal) = refusal {
            self.commit(Record::Spent(Usage { requests: 1, ..usage })).await?;
            return Err(refusal);
        }

        let policy = |name: &str| {
            let options = offer.tool(name).map(|tool| &tool.options);
            CallPolicy {
                retries: options.and_then(|options| options.retries).unwrap_or(engine.tool_retries()),
                is_sequential: options.is_some_and(|options| options.is_sequential),
                is_idempotent: options.is_none_or(|options| options.is_idempotent),
            }
        };
        let policies = response.calls().map(|call| policy(&call.name)).collect();
        self.offer = Some(offer);
        self.commit(Record::Replied { response, policies }).await?;
        self.reserve(Usage::default())
    }

    async fn rewrite_history(&mut self, engine: &Engine) -> Result<(), Error> {
        let ctx = self.context();
        for hook in &engine.definition.hooks {
            let mut rewritten = None;
            hook.run(&ctx, Moment::History(self.state.sent_messages(), &mut rewritten)).await.map_err(hook_failed)?;
            if let Some(messages) = rewritten {
                self.cache = RunCache::default();
                self.commit(Record::rewritten(self.state.sent_messages(), messages)).await?;
            }
        }
        Ok(())
    }

    async fn instructions(&mut self, engine: &Engine) -> Result<String, Error> {
        let (ctx, mut parts) = (self.context(), Vec::new());
        for instruction in &engine.definition.instructions {
            parts.push(match instruction {
                Instruction::Text(text) => text.clone(),
                Instruction::Function(make) => guarded(async { make(ctx.clone(), ()).await })
                    .await
                    .map_err(|error| error.into_run_error(ErrorKind::Callback, "making the instructions"))?,
            });
        }
        Ok(join_instructions(parts))
    }
}
