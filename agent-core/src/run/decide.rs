//! Calls that wait for the caller.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::turn::{Slot, Status};
use super::{CallOutcome, Decision, Phase, Question, Record, RunState};
use crate::decode::Decoder;
use crate::message::or_empty_object;
use crate::schema::{normalize, schema_of};
use crate::{Error, ErrorKind, Message, Part, ToolCall, ToolResult};

/// Of the waiting calls, in the message of a pause.
const MOST_NAMED: usize = 10;

/// A call that a paused run waits on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PendingCall {
    /// The call. If it waits for approval, its arguments are the clean JSON that the tool will get.
    pub call: ToolCall,
    /// What it waits for.
    pub waiting: Waiting,
    /// The names of the agent tools that it is inside, outermost first.
    #[serde(default)]
    pub path: Vec<String>,
    /// What it has asked, if it waits for [`Waiting::Input`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<Question>,
}

impl PendingCall {
    /// The call's arguments as an `A`: a struct with the tool's parameters as its fields.
    pub fn arguments<A: DeserializeOwned + JsonSchema>(&self) -> Result<A, Error> {
        let ToolCall { name, arguments, .. } = &self.call;
        let unfit = |reason: String| {
            Error::config(format!("the arguments of `{name}` do not fit that type: {reason}"))
        };
        let decoder =
            normalize(schema_of::<A>().as_value()).and_then(|schema| Decoder::new(&schema, None));
        decoder
            .map_err(unfit)?
            .decode(or_empty_object(arguments))
            .map_err(|invalid| unfit(invalid.to_string()))
    }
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
    /// It has [asked](crate::RunContext::ask) a question. Supply the answer, or deny the call.
    Input,
    /// It had started when the run stopped or its time ran out, and may have taken effect.
    /// Approving runs it again.
    Interrupted,
}

fn waiting(slot: &Slot) -> Option<Waiting> {
    match slot.status {
        Status::Ran(CallOutcome::NeedsApproval) => Some(Waiting::Approval),
        Status::Ran(CallOutcome::Deferred) => Some(Waiting::Result),
        Status::Ran(CallOutcome::Asked(_)) => Some(Waiting::Input),
        Status::Running if !slot.policy.is_idempotent && !slot.policy.is_agent => {
            Some(Waiting::Interrupted)
        }
        _ => None,
    }
}

fn question(slot: &Slot) -> Option<&Question> {
    match &slot.status {
        Status::Ran(CallOutcome::Asked(question)) => Some(question),
        _ => None,
    }
}

/// Keeps the answer to a slot's question, so that the call can run again.
fn answer(slot: &mut Slot, question: Question, decision: Decision) -> Result<(), Error> {
    let Decision::Supply(answer) = decision else {
        return Err(Error::config(
            "the call has asked a question; `supply` its answer, or `deny` it",
        ));
    };
    let answer = question.read(&answer).map_err(|problems| {
        Error::config(format!("the answer does not fit the question:\n{problems}"))
    })?;
    slot.answers.extend(question.notes.into_iter().map(|(key, note)| (key, note.to_string())));
    slot.answers.push((question.text, answer));
    slot.status = Status::Ready;
    Ok(())
}

impl RunState {
    /// The calls that need a decision before the run can go on.
    pub fn pending(&self) -> Vec<PendingCall> {
        let mut pending = Vec::new();
        for (index, (call, slot)) in self.open_calls().enumerate() {
            pending.extend(waiting(slot).map(|waiting| PendingCall {
                waiting,
                call: call.clone(),
                path: Vec::new(),
                question:
                    question(slot).map(|asked| Question { notes: Vec::new(), ..asked.clone() }),
            }));
            pending.extend(self.pending_inside(index, call));
        }
        pending
    }

    /// Lets a pending call run when the run resumes.
    pub fn approve(&mut self, call_id: &str) -> Result<(), Error> {
        self.decide(call_id, Decision::Approve)
    }

    /// Approves a pending call with other arguments: JSON text or a `serde_json::Value`. They are
    /// validated again.
    pub fn edit(&mut self, call_id: &str, arguments: impl ToString) -> Result<(), Error> {
        self.decide(call_id, Decision::Edit(arguments.to_string()))
    }

    /// Refuses a pending call. The model reads `reason`.
    pub fn deny(&mut self, call_id: &str, reason: impl Into<String>) -> Result<(), Error> {
        self.decide(call_id, Decision::Deny(reason.into()))
    }

    /// Gives a pending call its result, without running the tool, or else the answer to its
    /// [question](PendingCall::question). An answer that does not fit is an error.
    pub fn supply(&mut self, call_id: &str, result: impl Serialize) -> Result<(), Error> {
        let result = crate::tool::render(&result)
            .map_err(|error| error.into_run_error(ErrorKind::Config, "the result"))?;
        self.decide(call_id, Decision::Supply(result))
    }

    /// Any of the four decisions, as data.
    pub fn decide(&mut self, call_id: &str, decision: Decision) -> Result<(), Error> {
        self.apply_unsaved(Record::Decided { call_id: call_id.to_owned(), decision })
    }

    /// Whether [`decide`](Self::decide) would take this decision. A store asks before it saves one.
    pub fn check_decision(&self, call_id: &str, decision: &Decision) -> Result<(), Error> {
        self.clone().decided(call_id, decision.clone())
    }

    pub(super) fn decided(&mut self, call_id: &str, decision: Decision) -> Result<(), Error> {
        if let Some(decided) = self.decided_inside(call_id, &decision) {
            return decided;
        }
        let index = self
            .open_calls()
            .position(|(call, slot)| call.id == call_id && waiting(slot).is_some());
        let (Some(index), Phase::Answering(slots)) = (index, &mut self.phase) else {
            return Err(Error::config(format!(
                "no call with the id `{call_id}` waits for a decision"
            )));
        };
        let slot = &mut slots[index];
        if let Some(question) = question(slot).filter(|_| !matches!(decision, Decision::Deny(_))) {
            return answer(slot, question.clone(), decision);
        }
        // Running an interrupted call again is no approval of one that never had it.
        slot.is_approved |= waiting(slot) == Some(Waiting::Approval);
        let mut edited = None;
        slot.status = match decision {
            Decision::Approve => Status::Ready,
            Decision::Edit(arguments) => {
                edited = Some(arguments);
                Status::Ready
            }
            Decision::Deny(reason) => {
                Status::Ran(CallOutcome::Denied(format!("The call was denied: {reason}")))
            }
            Decision::Supply(result) => Status::Ran(CallOutcome::Returned(result.into())),
        };
        if !slot.is_open() {
            self.answered_by_caller.push(call_id.to_owned());
        }
        edited.inspect(|arguments| self.set_arguments(call_id, arguments));
        self.settle();
        Ok(())
    }

    /// Changes the arguments of a call of the last reply.
    pub(super) fn set_arguments(&mut self, call_id: &str, arguments: &str) {
        let sent = self.window.as_mut().and_then(|sent| sent.last_mut());
        for reply in Arc::make_mut(&mut self.messages).last_mut().into_iter().chain(sent) {
            set_arguments(reply, call_id, arguments);
        }
    }

    /// The results of the calls that the caller has denied or supplied since the run last moved.
    pub(crate) fn results_from_caller(&self) -> Vec<ToolResult> {
        let open = self.stand_ins();
        let results = open.iter().chain(self.messages.last()).flat_map(Message::results);
        results.filter(|result| self.answered_by_caller.contains(&result.id)).cloned().collect()
    }

    /// The calls of the turn under way that have their result.
    pub fn answered_calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.open_calls().filter(|(_, slot)| !slot.is_open()).map(|(call, _)| call)
    }

    pub(crate) fn paused(&self) -> Error {
        let describe = |PendingCall { call, waiting, .. }| match waiting {
            Waiting::Approval => format!("`{}` needs approval", call.name),
            Waiting::Result => format!("`{}` waits for its result", call.name),
            Waiting::Input => format!("`{}` waits for an answer", call.name),
            Waiting::Interrupted => {
                format!(
                    "`{}` failed, passed its `timeout` or was interrupted, and not being `idempotent`, runs again only if approved",
                    call.name
                )
            }
        };
        let mut pending = self.pending().into_iter();
        let mut calls: Vec<_> = pending.by_ref().take(MOST_NAMED).map(describe).collect();
        calls.extend((pending.len() > 0).then(|| format!("and {} more", pending.len())));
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
