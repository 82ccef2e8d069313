//! What happens in a run, as data.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::history::shared_start;
use super::{Place, Question, RunState, Terms};
use crate::model::Response;
use crate::{Message, ToolOutput, Usage};

/// One thing that happened. [`RunState::replay`] rebuilds a run from these.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Record {
    /// The run as it stood when its journal began.
    Began(Box<RunState>),
    /// A hook rewrote what the model is sent. Only the change is kept, so that a journal grows
    /// linearly.
    Rewritten {
        /// The positions that go.
        replaced: Range<usize>,
        /// What stands there instead.
        messages: Vec<Message>,
    },
    /// The model replied.
    Replied {
        /// The reply.
        response: Response,
        /// One for each of its calls.
        policies: Vec<CallPolicy>,
    },
    /// These calls, by index, are about to run.
    Started(Vec<usize>),
    /// A call ended.
    Ran {
        /// Its index in the reply.
        call: usize,
        /// How it ended.
        outcome: CallOutcome,
    },
    /// The output was decoded and validated. `Returned` means accepted.
    Checked(CallOutcome),
    /// The caller decided on a waiting call.
    Decided {
        /// The call's id.
        call_id: String,
        /// The decision.
        decision: Decision,
    },
    /// An agent that ran inside a tool or a hook spent this.
    Spent(Usage),
    /// The run went on after it had failed, or under other rules or limits.
    Resumed(Terms),
    /// The user said more while the run was under way.
    Steered(Message),
    /// Something happened in a run inside a call.
    Inner {
        /// Which run.
        place: Place,
        /// What happened there.
        record: Box<Record>,
    },
    /// The workflow that a call runs has begun, or has ended a step.
    Saved {
        /// The call's index in the reply.
        call: usize,
        /// The path of the step that has ended.
        step: Option<String>,
        /// What the workflow needs to go on from here.
        data: serde_json::Value,
    },
    /// The workflow that the call with this index runs has begun every step that it can.
    Settled(usize),
    /// A call's arguments were repaired, so that an approver sees what will run.
    Repaired {
        /// The call's id.
        call_id: String,
        /// Clean JSON.
        arguments: String,
    },
}

impl Record {
    pub(crate) fn rewritten(old: &[Message], mut new: Vec<Message>) -> Self {
        let head = shared_start(old, &new);
        let mut messages = new.split_off(head);
        let tail = old[head..]
            .iter()
            .rev()
            .zip(messages.iter().rev())
            .take_while(|(old, new)| old == new)
            .count();
        messages.truncate(messages.len() - tail);
        Self::Rewritten { replaced: head..old.len() - tail, messages }
    }
}

/// How a call or a check ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CallOutcome {
    /// With this result.
    Returned(#[serde(with = "crate::message::stored_output")] ToolOutput),
    /// With a failure that is only news to the model, and costs no retry.
    Failed(String),
    /// User code sent it back to the model.
    Retry(String),
    /// It did not decode.
    Malformed(String),
    /// It names no tool on offer.
    Unknown(String),
    /// The caller denied it. That costs no retry.
    Denied(String),
    /// It waits for approval.
    NeedsApproval,
    /// It waits for its result.
    Deferred,
    /// It waits for a person's answer.
    Asked(Box<Question>),
}

impl CallOutcome {
    pub(crate) fn is_waiting(&self) -> bool {
        matches!(self, Self::NeedsApproval | Self::Deferred | Self::Asked(_))
    }
}

/// What the caller can say about a waiting call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Decision {
    /// Run it.
    Approve,
    /// Run it with these arguments, as JSON text. They are validated like the model's.
    Edit(String),
    /// Do not run it, and tell the model this.
    Deny(String),
    /// Do not run it, and give the model this as its result. For a call that has asked a
    /// [`Question`], this is the answer instead, and the call runs with it.
    Supply(String),
}

/// How one call is to be run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CallPolicy {
    /// Its tool's retry budget.
    pub retries: u32,
    /// It runs alone.
    pub is_sequential: bool,
    /// It may be run again after an interruption.
    pub is_idempotent: bool,
    /// What it returns is the run's output.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ends_run: bool,
    /// Its tool is an agent or a workflow, whose steps are recorded in this run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_agent: bool,
}
