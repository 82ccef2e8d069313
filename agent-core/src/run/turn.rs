//! One turn: a reply, the answers to its calls, and what they cost in retries.
//!
//! Each call of the reply gets a slot. For a reply that calls `lookup`, `refund` and
//! `final_result`:
//!
//! | Record | `lookup` | `refund` | `final_result` | What comes next |
//! |---|---|---|---|---|
//! | `Replied` | Ready | Ready | Output | Run calls 0 and 1 |
//! | `Started`, then `Ran` twice | Returned | NeedsApproval | Output | A pause |
//! | `Decided`: approve | Returned | Ready | Output | Run call 1 |
//! | `Started`, `Ran` | Returned | Returned | Output | Check the output |
//! | `Checked` | | | | The three results join the conversation as one message |
//!
//! Had `refund` been sent back, the turn would have ended there, with the output refused at no
//! cost.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::history::NO_RESULT;
use super::{CallOutcome, CallPolicy, Inside, Phase, RunState};
use crate::context::Answer;
use crate::model::{Finish, Response, is_output_tool};
use crate::text::excerpt;
use crate::tool::large_results::keep_aside;
use crate::{ErrorKind, Message, ToolCall, ToolResult, Usage};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Slot {
    pub policy: CallPolicy,
    pub status: Status,
    pub is_approved: bool,
    pub has_started: bool,
    /// What a person has told it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub answers: Vec<Answer>,
    /// How far the agent or the workflow that is its tool has come, until the call ends.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inside: Option<Box<Inside>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Status {
    Ready,
    /// Seen between steps, this means that the call was interrupted.
    Running,
    Ran(CallOutcome),
    /// A call of an output tool, which is answered by the check.
    Output,
}

impl Slot {
    pub fn new(policy: CallPolicy, status: Status) -> Self {
        let answers = Vec::new();
        Self { policy, status, is_approved: false, has_started: false, answers, inside: None }
    }

    pub fn is_open(&self) -> bool {
        match &self.status {
            Status::Ready | Status::Running => true,
            Status::Ran(outcome) => outcome.is_waiting(),
            Status::Output => false,
        }
    }

    pub fn holds_output(&self) -> bool {
        matches!(self.status, Status::Output)
            || (self.policy.ends_run
                && matches!(self.status, Status::Ran(CallOutcome::Returned(_))))
    }

    pub fn may_start(&self) -> bool {
        matches!(self.status, Status::Ready | Status::Running)
    }

    pub fn is_runnable(&self) -> bool {
        match self.status {
            Status::Running if self.policy.is_agent => {
                !self.inside.as_deref().is_some_and(Inside::is_paused)
            }
            Status::Running => self.policy.is_idempotent,
            ref status => matches!(status, Status::Ready),
        }
    }

    pub fn into_result(self, call: &ToolCall) -> ToolResult {
        match self.status {
            Status::Ran(outcome) => outcome.into_result(call),
            Status::Running => ToolResult::error(
                call,
                "The call was interrupted. It may or may not have taken effect.",
            ),
            Status::Ready | Status::Output => ToolResult::error(call, NO_RESULT),
        }
    }
}

impl CallOutcome {
    pub(crate) fn into_result(self, call: &ToolCall) -> ToolResult {
        match self {
            Self::Returned(output) => ToolResult::new(call, output),
            Self::Retry(reason)
            | Self::Malformed(reason)
            | Self::Unknown(reason)
            | Self::Denied(reason)
            | Self::Failed(reason) => ToolResult::error(call, reason),
            Self::NeedsApproval | Self::Deferred | Self::Asked(_) => {
                ToolResult::error(call, NO_RESULT)
            }
        }
    }

    /// What the model is told, if this costs a retry.
    pub(crate) fn correction(&self) -> Option<&str> {
        match self {
            Self::Retry(reason) | Self::Malformed(reason) | Self::Unknown(reason) => Some(reason),
            _ => None,
        }
    }
}

/// The calls that can run now. Nothing passes a sequential call, and it passes nothing.
pub(super) fn next_batch(slots: &[Slot]) -> Vec<usize> {
    let mut batch = Vec::new();
    for (position, (index, slot)) in
        slots.iter().enumerate().filter(|(_, slot)| slot.is_open()).enumerate()
    {
        if slot.is_runnable() && (position == 0 || !slot.policy.is_sequential) {
            batch.push(index);
        }
        if slot.policy.is_sequential {
            break;
        }
    }
    batch
}

impl RunState {
    pub(super) fn replied(&mut self, response: Response, policies: Vec<CallPolicy>) {
        let Response { mut parts, finish, usage, provider, model } = response;
        let usage = Usage { requests: 1, tool_calls: 0, ..usage };
        self.usage += usage;
        if finish == Finish::Discarded {
            return;
        }
        self.call_ids.make_unique(&self.messages, &mut parts);
        let reply = Message::Assistant { parts, provider, model, usage };
        let slot = |(call, policy): (&ToolCall, CallPolicy)| {
            let is_output = self.rules.has_output_tools && is_output_tool(&call.name);
            let status = if is_output { Status::Output } else { Status::Ready };
            Slot::new(policy, status)
        };
        self.phase = Phase::Answering(reply.calls().zip(policies).map(slot).collect());
        if let Finish::SentBack(note) = finish {
            return self.sent_back(reply, note);
        }
        self.push(reply);
        let is_unfinished = finish == Finish::Unfinished;
        match failure(finish, usage) {
            Some((kind, message)) => self.end_turn(None, Phase::Failed(kind, message)),
            None if is_unfinished && self.slots().is_empty() => self.end_turn(None, Phase::Asking),
            None => self.settle(),
        }
    }

    /// Runs none of the reply's calls, and tells the model why.
    fn sent_back(&mut self, reply: Message, note: String) {
        let is_repeat =
            matches!(self.messages.last(), Some(Message::Correction { text }) if *text == note);
        self.push(reply);
        let verdict = CallOutcome::Retry(note);
        let Phase::Answering(slots) = &mut self.phase else { return };
        let mut calls = slots.iter_mut().filter(|slot| slot.is_open()).peekable();
        if calls.peek().is_some() {
            calls.for_each(|slot| slot.status = Status::Ran(verdict.clone()));
            self.settle();
        } else if is_repeat || !slots.is_empty() {
            self.checked(verdict);
        } else {
            self.end_turn(Some(verdict), Phase::Asking);
        }
    }

    /// What the calls that end the run have returned, in the turn that is being checked or that was
    /// accepted.
    pub(crate) fn returned_outputs(&self, ends_run: impl Fn(&str) -> bool) -> Vec<ToolResult> {
        let open = self.stand_ins();
        let results = open.as_ref().or(self.messages.last()).map_or(&[][..], Message::results);
        let outputs = results.iter().filter(|result| !result.is_error && ends_run(&result.name));
        outputs.cloned().collect()
    }

    /// Ends the turn once its calls are answered, unless it has an output to check.
    pub(super) fn settle(&mut self) {
        if self.slots().iter().any(Slot::is_open) {
            return;
        }
        if self.rules.is_single_call {
            return self.end_turn(None, Phase::Done);
        }
        let has_output = self.slots().is_empty() || self.slots().iter().any(Slot::holds_output);
        let is_premature = has_output && !self.missing_tools.is_empty();
        let is_written = self.slots().iter().any(|slot| matches!(slot.status, Status::Output));
        let has_failed_calls = self
            .slots()
            .iter()
            .any(|slot| matches!(&slot.status, Status::Ran(outcome) if !matches!(outcome, CallOutcome::Returned(_))));
        let refusal = |reason: &str| {
            Some(CallOutcome::Retry(format!("Not accepted: {reason}, then answer again.")))
        };
        match self.count_tool_retries() {
            Some(failure) => self.end_turn(None, failure),
            None if has_output && has_failed_calls => {
                self.end_turn(
                    refusal("another call of this turn failed. Deal with that"),
                    Phase::Asking,
                );
            }
            // What an output tool returns needs no reading first.
            None if is_premature && self.missing_tools.is_empty() && !is_written => {}
            None if is_premature && self.missing_tools.is_empty() => {
                self.end_turn(refusal("it came before the results. Read them"), Phase::Asking);
            }
            None if is_premature => {
                let names: Vec<_> = self.missing_tools.iter().map(String::as_str).collect();
                self.checked(CallOutcome::Malformed(format!(
                    "You may not answer yet. First call {}.",
                    names.join(" and ")
                )));
            }
            None if has_output => {}
            None => self.end_turn(None, Phase::Asking),
        }
    }

    /// Counts once for each tool in a turn, and resets a count only on success.
    fn count_tool_retries(&mut self) -> Option<Phase> {
        let Phase::Answering(slots) = &self.phase else { return None };
        let has_returned =
            |slot: &Slot| matches!(slot.status, Status::Ran(CallOutcome::Returned(_)));
        if self.tool_retries.is_empty()
            && self.missing_tools.is_empty()
            && slots.iter().all(has_returned)
        {
            return None;
        }
        let mut sent_back = BTreeMap::new();
        let outcomes = || {
            let calls = self.messages.last().into_iter().flat_map(Message::calls).zip(slots);
            calls.filter_map(|(call, slot)| match &slot.status {
                Status::Ran(outcome) => Some((call, slot.policy.retries, outcome)),
                _ => None,
            })
        };
        for (call, budget, outcome) in outcomes() {
            if let Some(reason) = outcome.correction() {
                let name = if matches!(outcome, CallOutcome::Unknown(_)) { "" } else { &call.name };
                sent_back.insert(name, (call, budget, reason));
            }
        }
        // A plain failure is an answer too. Otherwise a required tool would be called for ever.
        let is_answer = |outcome: &CallOutcome| {
            matches!(outcome, CallOutcome::Returned(_) | CallOutcome::Failed(_))
        };
        for (call, ..) in outcomes().filter(|(.., outcome)| is_answer(outcome)) {
            self.missing_tools.remove(&call.name);
            for name in [&call.name, ""].into_iter().filter(|name| !sent_back.contains_key(name)) {
                self.tool_retries.remove(name);
            }
        }
        sent_back.into_iter().find_map(|(name, (call, budget, reason))| {
            let count = self.tool_retries.entry(name.to_owned()).or_default();
            *count += 1;
            let what = || format!("the call of `{}`", excerpt(&call.name, 80));
            (*count > budget)
                .then(|| exhausted(&what(), budget, "tool_retries", &call.arguments, reason))
        })
    }

    pub(super) fn checked(&mut self, outcome: CallOutcome) {
        let Some(reason) = outcome.correction() else {
            return self.end_turn(Some(CallOutcome::Returned("Accepted.".into())), Phase::Done);
        };
        self.output_retries += 1;
        let budget = self.rules.output_retries;
        let next = match self.messages.last() {
            Some(reply) if self.output_retries > budget => {
                let call = reply.calls().find(|call| is_output_tool(&call.name));
                let text = call.map_or_else(|| reply.text(), |call| call.arguments.clone());
                exhausted("the output", budget, "output_retries", &text, reason)
            }
            _ => Phase::Asking,
        };
        self.end_turn(Some(outcome), next);
    }

    /// What the model reads of a call.
    pub(super) fn result_of(&self, call: &ToolCall, slot: Slot) -> ToolResult {
        // An output is not for the model, and has to stay whole.
        let limit = self.rules.largest_result.filter(|_| !slot.holds_output());
        let mut result = slot.into_result(call);
        if let Some(limit) = limit {
            keep_aside(&mut result, limit);
        }
        result
    }

    /// Answers every call of the turn, the output calls with `verdict`.
    fn end_turn(&mut self, verdict: Option<CallOutcome>, next: Phase) {
        let Phase::Answering(slots) = std::mem::replace(&mut self.phase, next) else { return };
        if let (true, Some(text)) =
            (slots.is_empty(), verdict.as_ref().and_then(CallOutcome::correction))
        {
            return self.push(Message::Correction { text: text.to_owned() });
        }
        let result = |(call, slot): (&ToolCall, Slot)| match (&slot.status, &verdict) {
            (Status::Output, Some(verdict)) => verdict.clone().into_result(call),
            // The call has taken effect, so the model must still see what it returned.
            (Status::Ran(CallOutcome::Returned(output)), Some(verdict)) if slot.policy.ends_run => {
                match verdict.correction() {
                    Some(reason) => ToolResult::error(call, format!("{}\n{reason}", output.text)),
                    None => slot.into_result(call),
                }
            }
            _ => self.result_of(call, slot),
        };
        let results = self
            .messages
            .last()
            .into_iter()
            .flat_map(Message::calls)
            .zip(slots)
            .map(result)
            .collect();
        self.push_results(results);
    }
}

fn exhausted(what: &str, budget: u32, setting: &str, reply: &str, reason: &str) -> Phase {
    let (reply, reason) = (excerpt(reply, 500), excerpt(reason, 4000));
    let message = format!(
        "{what} was still wrong after {budget} retries (`retries` or `{setting}` allows more).\nThe model wrote: {reply}\nWhat was wrong: {reason}"
    );
    Phase::Failed(ErrorKind::RetriesExhausted, message)
}

/// Why a reply that ended so ends the run.
fn failure(finish: Finish, usage: Usage) -> Option<(ErrorKind, String)> {
    Some(match finish {
        Finish::Stop | Finish::Unfinished | Finish::SentBack(_) | Finish::Discarded => return None,
        Finish::Length => {
            let tokens = usage.output_tokens;
            (
                ErrorKind::Truncated,
                format!(
                    "the model stopped at its token limit, after {tokens} tokens; raise `max_tokens`"
                ),
            )
        }
        Finish::ContentFilter => {
            (ErrorKind::ContentFilter, "the provider's content filter blocked the exchange".into())
        }
        Finish::Refusal(words) if words.is_empty() => {
            (ErrorKind::Refusal, "the model refused".into())
        }
        Finish::Refusal(words) => {
            (ErrorKind::Refusal, format!("the model refused: {}", excerpt(&words, 500)))
        }
        Finish::NoAnswer(words) => {
            (ErrorKind::NoAnswer, format!("the model has no answer: {}", excerpt(&words, 500)))
        }
    })
}
