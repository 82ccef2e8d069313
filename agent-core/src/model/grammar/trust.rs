//! When the model's own tool calling is used, and what counts as its failure.

use std::sync::atomic::Ordering::Relaxed;

use super::{Grammar, last_result};
use crate::model::{Answer, Finish, Request, Response, ToolSpec};
use crate::output::is_output_tool;
use crate::tool::or_empty_object;
use crate::{Error, ErrorKind, Message, ToolCall, text_calls};

/// After this many failures in a row, runs start under the grammar.
const PATIENCE: u32 = 2;
/// Even then, every so many runs the model's own tool calling gets another try.
const SECOND_CHANCE: u32 = 16;

impl Grammar {
    pub(super) fn should_constrain(&self, request: &Request<'_>) -> bool {
        let has_functions = request.tools.iter().any(|tool| !is_output_tool(tool.name()));
        match request.answer {
            _ if self.lacks_tools.load(Relaxed) => true,
            Answer::Enforced(_) => true,
            Answer::Call if !has_functions => true,
            Answer::Text if !has_functions => false,
            _ if request.has_stumbled => true,
            // The server reports a call, but not that one was left out: only a missing answer shows a failure.
            Answer::Text => false,
            _ => has_functions && self.is_distrusted(request),
        }
    }

    fn is_distrusted(&self, request: &Request<'_>) -> bool {
        let failures = self.failures.load(Relaxed);
        let is_first_turn = this_run(request).next().is_none();
        let is_distrusted = failures >= PATIENCE && !(is_first_turn && failures.is_multiple_of(SECOND_CHANCE));
        if is_distrusted && is_first_turn {
            self.failures.fetch_add(1, Relaxed);
        }
        is_distrusted
    }

    /// `None` if the server says that the model cannot call tools.
    pub(super) async fn unconstrained(&self, request: Request<'_>) -> Result<Option<Response>, Error> {
        let mut response = match self.inner.request(request).await {
            Err(error) if crate::providers::is_lack_of_tools(&error) => {
                self.lacks_tools.store(true, Relaxed);
                return Ok(None);
            }
            Err(error) if crate::providers::is_unparsed_call(&error) => Response::default(),
            // Ollama breaks off a model that gets stuck while it writes a call.
            Err(error)
                if error.kind() == ErrorKind::Incomplete && error.status().is_some() && request.requires_call() =>
            {
                Response::default()
            }
            response => response?,
        };
        text_calls::recover(&mut response, &request);
        let has_calls = response.calls().next().is_some();
        let has_failed = match (&response.finish, request.answer) {
            _ if request.tools.is_empty() => false,
            (_, Answer::Text) => response.parts.is_empty() && response.finish == Finish::Stop,
            (Finish::Stop, _) => !has_calls && !is_grounded_answer(&request, &response.answer()),
            // A model that rambles up to the limit, not one that spent it on reasoning or on a call.
            (Finish::Length, _) => !has_calls && !response.answer().is_empty(),
            _ => false,
        };
        let is_valid = |call: &ToolCall| {
            request.tools.iter().any(|tool| tool.name() == call.name && fits(tool, or_empty_object(&call.arguments)))
        };
        // Asking once more may be polling. A model that goes on after the same result twice is stuck.
        let earlier = &request.messages[..request.messages.len().saturating_sub(2)];
        let is_stuck = response.calls().any(|call| {
            last_result(request.messages, call).is_some_and(|result| last_result(earlier, call) == Some(result))
        });
        if is_stuck {
            response.finish = Finish::Repeated;
            self.failures.fetch_max(PATIENCE, Relaxed);
        } else if has_failed || !response.calls().all(is_valid) {
            self.failures.fetch_add(1, Relaxed);
        } else if response.calls().any(|call| !is_output_tool(&call.name)) {
            // Only a run that reaches its answer clears the record.
            self.failures.fetch_min(PATIENCE - 1, Relaxed);
        } else if !request.tools.is_empty() {
            self.failures.store(0, Relaxed);
        }
        if has_failed {
            response.finish = Finish::Discarded;
        }
        Ok(Some(response))
    }
}

/// The messages since the user last spoke, newest first.
fn this_run<'a>(request: &Request<'a>) -> impl Iterator<Item = &'a Message> {
    request.messages.iter().rev().take_while(|message| !matches!(message, Message::User { .. }))
}

fn fits(spec: &ToolSpec, text: &str) -> bool {
    spec.decoder().is_ok_and(|decoder| decoder.read(text, &mut |_| Ok(())).is_ok())
}

/// Whether text is the output. Before any tool has returned, it is more likely a model that
/// cannot call tools and makes the facts up.
fn is_grounded_answer(request: &Request<'_>, text: &str) -> bool {
    this_run(request).flat_map(Message::results).any(|result| !result.is_error)
        && match request.answer {
            Answer::Described(spec) => fits(spec, text),
            _ => request.tools.iter().any(|tool| is_output_tool(tool.name()) && fits(tool, text)),
        }
}
