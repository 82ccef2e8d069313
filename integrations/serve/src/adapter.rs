//! Turns an agent's events into updates. This is the one adapter behind every wire format.
//!
//! A call's id on the wire is its reply's id and its number in the run, so that a resumed run, in
//! any process, gives the same. A call inside it adds its own number.

use std::collections::{BTreeMap, VecDeque};

use serde_json::Value;
use typed_agent::run::Decision;
use typed_agent::{Event, Message, RunState, ToolCall, Usage};

use crate::transcript::Transcript;
use crate::update::{Call, Delegate, OpenCall, Outcome, Scoped, Update, wait_id};

pub(crate) type Updates = VecDeque<Scoped>;

/// Follows one agent's run.
#[derive(Default)]
pub(crate) struct Adapter {
    prefix: String,
    agents: Vec<Delegate>,
    /// How many calls the run's finished replies have.
    count: usize,
    /// The names of the calls that the reply under way has begun.
    streamed: Vec<String>,
    /// The calls of the last reply.
    calls: Vec<Tracked>,
    /// The text of the last reply.
    text: String,
    has_draft: bool,
}

struct Tracked {
    run_id: String,
    call: Call,
    has_ended: bool,
    /// The run of its agent under the empty name, or those of its workflow's steps by path.
    inner: BTreeMap<String, Adapter>,
}

impl Adapter {
    pub fn new(prefix: String, agents: Vec<Delegate>) -> Self {
        Self { prefix, agents, ..Self::default() }
    }

    /// Catches up with a run that is about to be resumed. Its client has been shown the calls, but not
    /// the results that the application has supplied since.
    pub fn at(mut self, state: &RunState, shown: &Transcript, out: &mut Updates) -> Self {
        let mut all = Updates::new();
        self.open_calls(state, &mut all);
        let is_news = |scoped: &Scoped| match &scoped.update {
            Update::CallEnded { id, .. } => !shown.has_ended(id),
            _ => false,
        };
        out.extend(all.into_iter().filter(is_news));
        self
    }

    pub fn event<O>(&mut self, event: Event<O>, out: &mut Updates) {
        let update = match event {
            Event::Text(text) => {
                self.text += &text;
                Update::Text(text)
            }
            Event::Thinking(text) => Update::Thinking(text),
            Event::RequestStart { model, .. } => {
                self.calls.clear();
                self.forget_reply();
                Update::RequestStarted { model }
            }
            Event::Request(request) => Update::Request(request),
            Event::RequestBody(body) => Update::RequestBody(body),
            Event::ToolArguments { index, name, json, .. } => {
                self.start_call(index, name, out);
                Update::CallArguments { id: self.id(index), json }
            }
            Event::RequestEnd { model, usage, calls, .. } => {
                return self.end_request(&model, usage, calls, out);
            }
            Event::ToolCall(call) => {
                self.refresh(&call.id, &call.arguments, out);
                let Some(tracked) = self.find(&call.id) else { return };
                Update::CallRunning { id: tracked.call.id.clone() }
            }
            Event::ToolProgress { id, message, .. } => {
                let Some(tracked) = self.find(&id) else { return };
                Update::Progress { id: tracked.call.id.clone(), message }
            }
            Event::ToolResult(result) => {
                let outcome = match result.is_error {
                    true => Outcome::Failed { text: result.content },
                    false => {
                        Outcome::Returned { text: result.content, attachments: result.attachments }
                    }
                };
                return self.end_call(&result.id, outcome, out);
            }
            Event::Retry(reason) => {
                self.withdraw(out);
                Update::Correction(reason)
            }
            Event::Nested { path, calls, event, .. } => {
                if let Some(inner) = self.inner(&calls, &path) {
                    inner.event(*event, out);
                }
                return;
            }
            Event::Hosted(step) => Update::Hosted(step),
            Event::HandedOff(agent) => Update::HandedOff(agent),
            _ => return,
        };
        self.push(update, out);
    }

    pub fn draft(&mut self, value: Value, out: &mut Updates) {
        self.has_draft = true;
        self.push(Update::Draft(value), out);
    }

    pub fn withdraw_draft(&mut self, out: &mut Updates) {
        if std::mem::take(&mut self.has_draft) {
            self.push(Update::Draft(Value::Null), out);
        }
    }

    /// Shows the answer, if a validator, a hook or a tool made it other than what was streamed.
    pub fn settle_text(&mut self, answer: String, out: &mut Updates) {
        if self.text.trim() != answer.trim() {
            self.withdraw(out);
            self.push(Update::Text(answer), out);
        }
    }

    /// The calls of a stopped run that have no result, at any depth, each before those inside it.
    pub fn open_calls(&mut self, state: &RunState, out: &mut Updates) -> Vec<OpenCall> {
        if self.calls.is_empty() {
            self.adopt(state, out);
        }
        let pending = state.pending();
        let mut open = Vec::new();
        for (index, call) in
            state.messages().last().into_iter().flat_map(Message::calls).enumerate()
        {
            // An approver must see the arguments as they were repaired.
            self.refresh(&call.id, &call.arguments, out);
            let agents = self.agents.clone();
            let Some(tracked) = self.find(&call.id).filter(|tracked| !tracked.has_ended) else {
                continue;
            };
            let pending = pending.iter().find(|pending| pending.call.id == call.id);
            open.push(OpenCall {
                id: wait_id(&tracked.call.id, pending),
                agents: agents.clone(),
                call: tracked.call.clone(),
                waiting: pending.map(|pending| pending.waiting),
                question: pending.and_then(|pending| pending.question.clone()),
                run_id: call.id.clone(),
            });
            let mut ended = std::mem::take(&mut tracked.inner);
            for place in state.places(index) {
                let prefix = place.id_prefix(call);
                let step = prefix[call.id.len()..].trim_matches('/');
                tracked.inner.extend(ended.remove_entry(step));
                let Some(run) = state.inner(&place) else { continue };
                for mut inside in tracked.inner(&agents, step, &call.name).open_calls(run, out) {
                    inside.run_id.insert_str(0, &prefix);
                    open.push(inside);
                }
            }
            ended.into_values().for_each(|step| step.close(true, out));
        }
        open
    }

    /// Shows a decision that answers a call, which its run may only report much later.
    pub fn decided(&mut self, open: &OpenCall, decision: &Decision, out: &mut Updates) {
        let outcome = match decision {
            Decision::Deny(reason) => Outcome::Denied { text: reason.clone() },
            Decision::Supply(text) if open.question.is_none() => Outcome::returned(text),
            _ => return,
        };
        for tracked in &mut self.calls {
            if tracked.call.id == open.call.id {
                let run_id = tracked.run_id.clone();
                return self.end_call(&run_id, outcome, out);
            }
            tracked.inner.values_mut().for_each(|inner| inner.decided(open, decision, out));
        }
    }

    /// Ends the calls that the run never reported, such as the one that a code step paused as.
    pub fn close(mut self, has_succeeded: bool, out: &mut Updates) {
        for run_id in Vec::from_iter(self.calls.iter().map(|tracked| tracked.run_id.clone())) {
            let outcome = match has_succeeded {
                true => Outcome::returned(""),
                false => Outcome::Failed { text: "The call got no result.".into() },
            };
            self.end_call(&run_id, outcome, out);
        }
    }

    /// Takes up the last calls of a run whose events this has not seen.
    fn adopt(&mut self, state: &RunState, out: &mut Updates) {
        let history = state.to_history();
        let start = history.iter().rposition(|message| matches!(message, Message::User { .. }));
        let run = &history[start.unwrap_or(0)..];
        let Some(last) =
            run.iter().rposition(|message| matches!(message, Message::Assistant { .. }))
        else {
            return;
        };
        self.count =
            run[..last].iter().flat_map(Message::calls).filter(|call| !call.is_output()).count();
        self.text = run[last].text();
        self.announce(run[last].calls().filter(|call| !call.is_output()), out);
        // The history has stand-ins for the results that a turn under way still lacks.
        let is_under_way = history.len() > state.messages().len();
        for result in run[last..].iter().flat_map(Message::results) {
            if !is_under_way || state.answered_calls().any(|call| call.id == result.id) {
                self.event(Event::<()>::ToolResult(result.clone()), out);
            }
        }
    }

    fn announce<'a>(&mut self, calls: impl Iterator<Item = &'a ToolCall>, out: &mut Updates) {
        for (index, call) in calls.enumerate() {
            self.start_call(index, call.name.clone(), out);
            let ToolCall { id: run_id, name, arguments, .. } = call.clone();
            let call = Call { id: self.id(index), name, arguments };
            self.push(Update::CallReady(call.clone()), out);
            self.calls.push(Tracked { run_id, call, has_ended: false, inner: BTreeMap::new() });
        }
        self.count += self.calls.len();
    }

    fn end_request(
        &mut self,
        model: &str,
        usage: Usage,
        mut calls: Vec<ToolCall>,
        out: &mut Updates,
    ) {
        calls.retain(|call| !call.is_output());
        let mut names = calls.iter().map(|call| &call.name);
        // A hook or a layer may have taken calls out of the reply.
        if !self.streamed.iter().all(|streamed| names.next() == Some(streamed)) {
            let text = self.text.clone();
            self.withdraw(out);
            if !text.is_empty() {
                self.event(Event::<()>::Text(text), out);
            }
        }
        self.announce(calls.iter(), out);
        self.push(Update::RequestEnded { model: model.to_owned(), usage }, out);
    }

    fn start_call(&mut self, index: usize, name: String, out: &mut Updates) {
        if index >= self.streamed.len() {
            self.streamed.push(name.clone());
            self.push(Update::CallStarted { id: self.id(index), name }, out);
        }
    }

    fn end_call(&mut self, run_id: &str, outcome: Outcome, out: &mut Updates) {
        let Some(tracked) = self.find(run_id).filter(|tracked| !tracked.has_ended) else { return };
        tracked.has_ended = true;
        let id = tracked.call.id.clone();
        let has_succeeded = matches!(outcome, Outcome::Returned { .. });
        std::mem::take(&mut tracked.inner)
            .into_values()
            .for_each(|inner| inner.close(has_succeeded, out));
        self.push(Update::CallEnded { id, outcome }, out);
    }

    fn refresh(&mut self, run_id: &str, arguments: &str, out: &mut Updates) {
        if let Some(update) = self.find(run_id).and_then(|tracked| tracked.change(arguments)) {
            self.push(update, out);
        }
    }

    /// Takes back the answer so far. A reply whose calls were run stays, since they happened.
    fn withdraw(&mut self, out: &mut Updates) {
        self.withdraw_draft(out);
        if self.calls.is_empty() {
            self.forget_reply();
            self.push(Update::Voided, out);
        }
    }

    fn forget_reply(&mut self) {
        self.streamed.clear();
        self.text.clear();
    }

    /// The id of the call at this place in the reply under way.
    fn id(&self, index: usize) -> String {
        format!("{}-{}", self.prefix, self.count + index)
    }

    fn find(&mut self, run_id: &str) -> Option<&mut Tracked> {
        self.calls.iter_mut().find(|tracked| tracked.run_id == run_id)
    }

    /// The adapter of a nested event. Its `calls` and `names` have one item for an agent's call, and
    /// for a workflow's a second, which is the step.
    fn inner(&mut self, calls: &[String], names: &[String]) -> Option<&mut Self> {
        let Some(call) = calls.first() else { return Some(self) };
        let tracked = self.calls.iter_mut().find(|tracked| tracked.run_id == *call)?;
        // An agent's own events come before those of any agent inside it.
        let is_agent = calls.len() == 1 || tracked.inner.contains_key("");
        let (step, used) = if is_agent { ("", 1) } else { (&*calls[1], 2) };
        tracked
            .inner(&self.agents, step, names.get(used - 1)?)
            .inner(&calls[used..], &names[used..])
    }

    fn push(&self, update: Update, out: &mut Updates) {
        out.push_back(update.inside(&self.agents));
    }
}

impl Tracked {
    fn inner(&mut self, agents: &[Delegate], step: &str, name: &str) -> &mut Adapter {
        self.inner.entry(step.to_owned()).or_insert_with(|| {
            let call = self.call.id.clone();
            let id = if step.is_empty() { call.clone() } else { format!("{call}-step{step}") };
            let own = Delegate { id: id.clone(), call, name: name.to_owned() };
            Adapter::new(id, [agents, &[own]].concat())
        })
    }

    fn change(&mut self, arguments: &str) -> Option<Update> {
        (self.call.arguments != arguments).then(|| {
            arguments.clone_into(&mut self.call.arguments);
            Update::CallReady(self.call.clone())
        })
    }
}
