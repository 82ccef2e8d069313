//! Calls that wait for the caller.

use serde::{Deserialize, Serialize};

use super::turn::{Slot, Status};
use super::{CallOutcome, Decision, Phase, Record, RunState};
use crate::{Error, ErrorKind, Message, Part, ToolCall};

/// A call that a paused run waits on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PendingCall {
    /// The call.
    pub call: ToolCall,
    /// What it waits for.
    pub waiting: Waiting,
}

/// What a call waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Waiting {
    /// It has not run. Approve, edit or deny it.
    Approval,
    /// The tool deferred its result. Supply it, or deny the call.
    Result,
    /// It had started when the run stopped, and may have taken effect. Approving runs it again.
    Interrupted,
}

fn waiting(slot: &Slot) -> Option<Waiting> {
    match slot.status {
        Status::Ran(CallOutcome::NeedsApproval) => Some(Waiting::Approval),
        Status::Ran(CallOutcome::Deferred) => Some(Waiting::Result),
        Status::Running if !slot.policy.is_idempotent => Some(Waiting::Interrupted),
        _ => None,
    }
}

impl RunState {
    /// The calls that need a decision before the run can go on.
    pub fn pending(&self) -> Vec<PendingCall> {
        let pending = |(call, slot): (&ToolCall, _)| Some(PendingCall { waiting: waiting(slot)?, call: call.clone() });
        self.open_calls().filter_map(pending).collect()
    }

    /// Lets a pending call run when the run resumes.
    pub fn approve(&mut self, call_id: &str) -> Result<(), Error> {
        self.decide(call_id, Decision::Approve)
    }

    /// Approves a pending call with other arguments: JSON text or a `serde_json::Value`. They are validated again.
    pub fn edit(&mut self, call_id: &str, arguments: impl ToString) -> Result<(), Error> {
        self.decide(call_id, Decision::Edit(arguments.to_string()))
    }

    /// Refuses a pending call. The model reads `reason`.
    pub fn deny(&mut self, call_id: &str, reason: impl Into<String>) -> Result<(), Error> {
        self.decide(call_id, Decision::Deny(reason.into()))
    }

    /// Gives a pending call its result, without running the tool.
    pub fn supply(&mut self, call_id: &str, result: impl Serialize) -> Result<(), Error> {
        let result =
            crate::tool::render(&result).map_err(|error| error.into_run_error(ErrorKind::Config, "the result"))?;
        self.decide(call_id, Decision::Supply(result))
    }

    /// Any of the four decisions, as data.
    pub fn decide(&mut self, call_id: &str, decision: Decision) -> Result<(), Error> {
        self.apply_unsaved(Record::Decided { call_id: call_id.to_owned(), decision })
    }

    /// Applies a record now, and keeps it for the run's journal until the run resumes.
    pub(crate) fn apply_unsaved(&mut self, record: Record) -> Result<(), Error> {
        self.apply(record.clone())?;
        self.sequence -= 1;
        if self.sequence > 0 {
            self.unsaved.push(record);
        }
        Ok(())
    }

    pub(super) fn decided(&mut self, call_id: &str, decision: Decision) -> Result<(), Error> {
        let index = self.open_calls().position(|(call, slot)| call.id == call_id && waiting(slot).is_some());
        let (Some(index), Phase::Answering(slots)) = (index, &mut self.phase) else {
            return Err(Error::config(format!("no call with the id `{call_id}` waits for a decision")));
        };
        let slot = &mut slots[index];
        // Running an interrupted call again is no approval of one that never had it.
        slot.is_approved |= waiting(slot) == Some(Waiting::Approval);
        slot.status = match decision {
            Decision::Approve => Status::Ready,
            Decision::Edit(arguments) => {
                let replies =
                    self.messages.last_mut().into_iter().chain(self.window.as_mut().and_then(|sent| sent.last_mut()));
                replies.for_each(|reply| set_arguments(reply, call_id, &arguments));
                Status::Ready
            }
            Decision::Deny(reason) => Status::Ran(CallOutcome::Denied(format!("The call was denied: {reason}"))),
            Decision::Supply(result) => Status::Ran(CallOutcome::Returned(result)),
        };
        self.settle();
        Ok(())
    }

    pub(super) fn paused(&self) -> Error {
        let describe = |PendingCall { call, waiting }| match waiting {
            Waiting::Approval => format!("`{}` needs approval", call.name),
            Waiting::Result => format!("`{}` waits for its result", call.name),
            Waiting::Interrupted => {
                format!(
                    "`{}` failed or was interrupted, and not being `idempotent`, runs again only if approved",
                    call.name
                )
            }
        };
        let calls: Vec<_> = self.pending().into_iter().map(describe).collect();
        let advice = "decide on the `pending()` calls of `into_state()` (in a workflow, of `into_checkpoint().paused()`), and `resume`";
        Error::new(ErrorKind::Paused, format!("the run is paused: {}; {advice}", calls.join(", ")))
    }
}

fn set_arguments(reply: &mut Message, call_id: &str, arguments: &str) {
    let Message::Assistant { parts, .. } = reply else { return };
    for part in parts {
        if let Part::Call(call) = part
            && call.id == call_id
        {
            arguments.clone_into(&mut call.arguments);
        }
    }
}
