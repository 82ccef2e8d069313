//! The run as a state machine with no I/O, clock or task in it.
//!
//! [`RunState::next`] says what to do, and [`RunState::apply`] takes a [`Record`] of what happened.
//! Retry budgets, limits and history rules live here alone. Applications rarely need this module:
//! it is for stores and for other engines that drive a run.

mod conversation;
mod decide;
pub(crate) mod history;
mod inner;
mod journal;
mod limits;
mod record;
mod resume;
mod single_call;
mod stopped;
mod turn;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::{Arc, Mutex};

pub(crate) use conversation::Past;
pub use decide::{PendingCall, Waiting};
pub(crate) use inner::Inside;
pub use inner::Place;
pub use journal::{FormatVersion, Journal};
pub use record::{CallOutcome, CallPolicy, Decision, Record};
pub use resume::Terms;
use serde::{Deserialize, Serialize};
use turn::{Slot, Status};

use crate::context::Position;
use crate::id::new_id;
pub use crate::tool::Question;
use crate::{Error, ErrorKind, Limits, Message, Part, ToolCall, ToolResult, Usage};

/// A run between two steps. It serialises, and holds no deps and no keys.
///
/// ```
/// # use typed_agent::{Agent, model::Response, testing::ScriptedModel};
/// /// Empties the bin.
/// #[typed_agent::tool(approval)]
/// fn empty_bin() {}
///
/// # let model = ScriptedModel::new([Response::call("empty_bin", "{}"), Response::text("Done.")]);
/// let agent: Agent = Agent::builder().model(model).tool(empty_bin {}).build()?;
/// let mut state = agent.run("Tidy up.").blocking().unwrap_err().into_state().unwrap();
/// for pending in state.pending() {
///     state.approve(&pending.call.id)?;
/// }
/// assert_eq!(agent.resume(state, ()).blocking()?.output, "Done.");
/// # Ok::<(), typed_agent::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunState {
    version: FormatVersion,
    pub(crate) id: Arc<str>,
    /// How many records a journal of this run holds. It stays 0 until the run has a journal.
    sequence: u64,
    rules: Arc<Rules>,
    pub(crate) limits: Limits,
    /// The limits that the run was given besides its agent's. Format 1 did not tell them apart.
    #[serde(default)]
    own_limits: Option<Limits>,
    /// Contexts share it, and are mostly gone before it changes.
    pub(crate) messages: Arc<Vec<Message>>,
    pub(crate) first_new: usize,
    /// What the model is sent in place of `messages`, once a hook has rewritten the history.
    window: Option<Vec<Message>>,
    usage: Usage,
    /// Turns in a row that each tool was sent back. Unknown tools count under the empty name.
    tool_retries: BTreeMap<String, u32>,
    pub(crate) output_retries: u32,
    /// The required tools that have not returned yet.
    pub(crate) missing_tools: BTreeSet<String>,
    /// The ids of the calls that the caller has answered since the run last moved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    answered_by_caller: Vec<String>,
    phase: Phase,
    /// Decisions that have been applied, and that a journal has yet to see.
    unsaved: VecDeque<Record>,
    #[serde(skip)]
    call_ids: history::CallIds,
}

/// What the agent's definition means for its runs.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rules {
    pub output_retries: u32,
    pub required_tools: BTreeSet<String>,
    pub has_output_tools: bool,
    /// The most bytes of a result that the model is sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub largest_result: Option<usize>,
    /// The run has no model, and ends with its one call.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_single_call: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Phase {
    Asking,
    /// The last message is a reply, with one slot for each of its calls.
    Answering(Vec<Slot>),
    Done,
    Failed(ErrorKind, String),
}

/// What a run needs next.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Action {
    /// Ask the model.
    Ask,
    /// Run these calls of the last reply, by index, concurrently.
    Call(Vec<usize>),
    /// Do this in an [inner](RunState::inner) run. [`RunState::next`] never asks for it.
    Inner(Place, Box<Action>),
    /// Decode and validate the output in the last reply.
    Check,
    /// The output has been accepted.
    Finish,
}

impl RunState {
    pub(crate) fn new(
        Terms { rules, limits, own_limits }: Terms,
        history: Vec<Message>,
        prompt: Message,
    ) -> Self {
        let mut call_ids = history::CallIds::default();
        let mut messages = history::repair(history, &mut call_ids);
        let first_new = messages.len();
        messages.push(prompt);
        Self {
            version: FormatVersion,
            id: new_id(),
            sequence: 0,
            missing_tools: rules.required_tools.clone(),
            rules,
            limits,
            own_limits: Some(own_limits),
            messages: Arc::new(messages),
            first_new,
            window: None,
            usage: Usage::default(),
            tool_retries: BTreeMap::new(),
            output_retries: 0,
            answered_by_caller: Vec::new(),
            phase: Phase::Asking,
            unsaved: VecDeque::new(),
            call_ids,
        }
    }

    /// Rebuilds a run from all that its [`Journal`] was given, in order.
    pub fn replay(records: impl IntoIterator<Item = Record>) -> Result<Self, Error> {
        let mut records = records.into_iter();
        let Some(Record::Began(mut state)) = records.next() else {
            return Err(misplaced("the first record"));
        };
        state.begin_journal();
        records.try_for_each(|record| state.apply(record))?;
        Ok(*state)
    }

    /// What to do next. A pause, a limit and a failure are errors.
    pub fn next(&self) -> Result<Action, Error> {
        let action = match &self.phase {
            Phase::Asking => Action::Ask,
            Phase::Done => return Ok(Action::Finish),
            Phase::Failed(kind, message) => return Err(Error::new(*kind, message)),
            Phase::Answering(slots) => match turn::next_batch(slots) {
                batch if !batch.is_empty() => Action::Call(batch),
                _ if slots.iter().any(Slot::is_open) => return Err(self.paused()),
                _ => Action::Check,
            },
        };
        self.check_limits(&action).map(|()| action)
    }

    /// Moves the run on. A record that does not fit the run's position is an error, and changes
    /// nothing.
    pub fn apply(&mut self, record: Record) -> Result<(), Error> {
        self.fold(record).map(|()| self.count_record())
    }

    fn fold(&mut self, record: Record) -> Result<(), Error> {
        if matches!(record, Record::Replied { .. } | Record::Started(_)) {
            self.answered_by_caller.clear();
        }
        match (record, &mut self.phase) {
            (Record::Resumed(terms), _) => self.resumed(terms),
            (Record::Repaired { call_id, arguments }, Phase::Answering(_)) => {
                self.set_arguments(&call_id, &arguments)
            }
            (Record::Steered(message), Phase::Asking | Phase::Done) => {
                self.phase = Phase::Asking;
                self.push(message);
            }
            (Record::Inner { place, record }, _) => self.fold_inner(place, *record)?,
            (Record::Saved { call, step, data }, _) => self.fold_saved(call, step, data)?,
            (Record::Settled(call), _) => self.inside_running(call)?.may_have_more_steps = false,
            (Record::Spent(usage), _) => self.usage += usage,
            (Record::Rewritten { replaced, messages }, Phase::Asking) => {
                let sent = self.sent_messages();
                sent.get(replaced.clone()).ok_or_else(|| misplaced("a rewrite"))?;
                let window = [&sent[..replaced.start], &messages, &sent[replaced.end..]].concat();
                self.window = Some(history::repair(window, &mut history::CallIds::default()));
            }
            (Record::Replied { response, policies }, Phase::Asking)
                if policies.len() == response.calls().count() =>
            {
                self.replied(response, policies);
            }
            (Record::Started(calls), Phase::Answering(slots))
                if calls.iter().all(|call| slots.get(*call).is_some_and(Slot::may_start)) =>
            {
                for call in calls {
                    self.usage.tool_calls =
                        self.usage.tool_calls.saturating_add(u32::from(!slots[call].has_started));
                    (slots[call].has_started, slots[call].status) = (true, Status::Running);
                }
            }
            (Record::Ran { call, outcome }, Phase::Answering(slots))
                if slots.get(call).is_some_and(|slot| matches!(slot.status, Status::Running)) =>
            {
                slots[call].status = Status::Ran(outcome);
                slots[call].inside = None;
                self.settle();
            }
            (Record::Checked(outcome), Phase::Answering(slots))
                if !slots.iter().any(Slot::is_open) =>
            {
                self.checked(outcome)
            }
            (Record::Decided { call_id, decision }, _) => self.decided(&call_id, decision)?,
            _ => return Err(misplaced("a record")),
        }
        Ok(())
    }

    pub(crate) fn is_done(&self) -> bool {
        matches!(self.phase, Phase::Done)
    }

    /// The run's unique id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// What the run has spent.
    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// The conversation, whose last calls may be unanswered.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// A call of the reply that is being answered, and how it is to be run.
    pub fn call(&self, index: usize) -> Option<(&ToolCall, CallPolicy)> {
        self.open_call(index).map(|(call, slot)| (call, slot.policy))
    }

    pub(crate) fn sent_messages(&self) -> &[Message] {
        self.window.as_ref().unwrap_or(&self.messages)
    }

    /// The conversation with every call answered, so that it can be the history of another run.
    pub fn to_history(&self) -> Vec<Message> {
        self.messages.iter().cloned().chain(self.stand_ins()).collect()
    }

    /// Answers the calls of a turn that has not ended.
    fn stand_ins(&self) -> Option<Message> {
        let results: Vec<_> =
            self.open_calls().map(|(call, slot)| self.result_of(call, slot.clone())).collect();
        (!results.is_empty()).then_some(Message::Tool { results })
    }

    pub(crate) fn last_reply(&self) -> Option<&Message> {
        self.messages.iter().rfind(|message| matches!(message, Message::Assistant { .. }))
    }

    /// Whether a person has approved or answered the call with this index.
    pub(crate) fn is_decided(&self, index: usize) -> bool {
        self.slots().get(index).is_some_and(|slot| slot.is_approved || !slot.answers.is_empty())
    }

    /// Tells a call's context what the run knows of that call.
    pub(crate) fn describe_call(&self, index: usize, position: &mut Position) {
        let Some((call, slot)) = self.open_call(index) else { return };
        position.call_id.get_or_insert_with(|| call.id.clone());
        position.is_approved = slot.is_approved;
        position.retry = self.tool_retries.get(&call.name).copied().unwrap_or(0);
        position.answers =
            (!slot.answers.is_empty()).then(|| Arc::new(Mutex::new(slot.answers.clone())));
    }

    fn slots(&self) -> &[Slot] {
        match &self.phase {
            Phase::Answering(slots) => slots,
            _ => &[],
        }
    }

    fn open_calls(&self) -> impl Iterator<Item = (&ToolCall, &Slot)> {
        self.messages.last().into_iter().flat_map(Message::calls).zip(self.slots())
    }

    fn open_call(&self, index: usize) -> Option<(&ToolCall, &Slot)> {
        let Message::Assistant { parts, .. } = self.messages.last()? else { return None };
        // The calls mostly come last, and then need no counting.
        let (before, last) = parts.split_at(parts.len().checked_sub(self.slots().len())?);
        match before.iter().find_map(Part::as_call) {
            None => last.get(index)?.as_call().zip(self.slots().get(index)),
            Some(_) => self.open_calls().nth(index),
        }
    }

    fn push(&mut self, message: Message) {
        if let Some(window) = &mut self.window {
            window.push(message.clone());
        }
        Arc::make_mut(&mut self.messages).push(message);
    }

    fn push_results(&mut self, results: Vec<ToolResult>) {
        if !results.is_empty() {
            self.push(Message::Tool { results });
        }
    }
}

fn misplaced(what: &str) -> Error {
    Error::new(
        ErrorKind::Storage,
        format!("{what} does not fit the run's position; its journal is damaged or out of order"),
    )
}
