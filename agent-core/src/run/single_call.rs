//! A run that has no model, and is only one call.
//!
//! A workflow's code step becomes one when it pauses, and so is decided on like any call. An engine
//! drives a whole workflow as one.

use std::sync::Arc;

use super::turn::{Slot, Status};
use super::{CallPolicy, Phase, Rules, RunState, Terms};
use crate::{Limits, Message, Part, ToolCall, ToolResult};

impl RunState {
    pub(crate) fn of_call(name: &str, is_agent: bool) -> Self {
        let rules = Arc::new(Rules { is_single_call: true, ..Rules::default() });
        let terms = Terms { rules, limits: Limits::default(), own_limits: Limits::default() };
        let call = ToolCall::new(name, name, "{}");
        let mut run = Self::new(terms, Vec::new(), Message::reply([Part::Call(call)]));
        let policy = CallPolicy {
            retries: 0,
            is_sequential: false,
            is_idempotent: true,
            ends_run: false,
            is_agent,
        };
        // No model has made this call, so its start is not counted.
        let slot = Slot { has_started: true, ..Slot::new(policy, Status::Ready) };
        run.phase = Phase::Answering(vec![slot]);
        run
    }

    /// How that call has ended, once it has.
    pub(crate) fn only_result(&self) -> Option<&ToolResult> {
        self.messages.last()?.results().first()
    }
}
