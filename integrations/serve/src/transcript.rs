//! What a reply showed, kept so that a client can be shown it again.
//!
//! The conversation's messages would not do: they lack sub-agents, denials and times, and hold an
//! answer as it was before a validator changed it.

use std::time::SystemTime;

use serde::Deserialize;
use typed_agent_store::{Notes, Store, StoreError};

use crate::update::{Delegate, Outcome, Scoped, Update};

pub(crate) struct Transcript {
    /// The reply's id.
    pub id: String,
    pub updates: Vec<Scoped>,
    notes: Notes,
}

fn notes_id(reply: &str) -> String {
    format!("serve/reply/{reply}")
}

impl Transcript {
    pub async fn load(store: &Store, reply: &str) -> Result<Self, StoreError> {
        let notes = store.notes(&notes_id(reply)).await?;
        let updates = notes.values().iter().map(Scoped::deserialize).collect::<Result<_, _>>();
        let updates = updates.map_err(|_| StoreError::Newer(format!("the reply {reply}")))?;
        Ok(Self { id: reply.to_owned(), updates, notes })
    }

    pub async fn delete(store: &Store, reply: &str) -> Result<bool, StoreError> {
        store.delete_notes(&notes_id(reply)).await
    }

    /// Dates these updates and adds them. A reply that breaks off first gets an end to each call.
    pub fn record(&mut self, batch: Vec<Scoped>) -> Vec<Scoped> {
        let now = crate::milliseconds(SystemTime::now());
        let mut recorded = Vec::with_capacity(batch.len());
        for scoped in batch {
            let is_broken_off = matches!(scoped.update, Update::Failed(_) | Update::Stopped);
            let endings = if is_broken_off { self.endings() } else { Vec::new() };
            for mut scoped in endings.into_iter().chain([scoped]) {
                scoped.at = now;
                self.add(&scoped);
                recorded.push(scoped);
            }
        }
        recorded
    }

    /// Shows a reply as stopped, unless it has ended. Nothing is stored.
    pub fn close(&mut self, may_be_paused: bool) {
        let last = self.updates.last();
        let has_ended = last.is_some_and(|last| match last.update {
            Update::Paused { .. } => may_be_paused,
            ref update => update.is_end(),
        });
        if !has_ended {
            let at = last.map_or(0, |last| last.at);
            let endings = self.endings().into_iter().chain([Update::Stopped.into()]);
            self.updates.extend(endings.map(|scoped| Scoped { at, ..scoped }));
        }
    }

    pub fn has_ended(&self, call: &str) -> bool {
        self.updates
            .iter()
            .any(|scoped| matches!(&scoped.update, Update::CallEnded { id, .. } if id == call))
    }

    pub async fn save(&mut self) -> Result<(), StoreError> {
        let unsaved = &self.updates[self.notes.values().len()..];
        self.notes.append(unsaved.iter().map(|scoped| serde_json::json!(scoped)).collect()).await
    }

    /// Joins a delta to the one before it.
    fn add(&mut self, new: &Scoped) {
        let unsaved = &mut self.updates[self.notes.values().len()..];
        let last = unsaved.last_mut().filter(|last| last.agents == new.agents);
        match (last.map(|last| &mut last.update), &new.update) {
            (Some(Update::Text(text)), Update::Text(more))
            | (Some(Update::Thinking(text)), Update::Thinking(more)) => *text += more,
            (
                Some(Update::CallArguments { id, json }),
                Update::CallArguments { id: same, json: more },
            ) if id == same => {
                *json += more;
            }
            (Some(Update::Draft(draft)), Update::Draft(newer)) => draft.clone_from(newer),
            _ => self.updates.push(new.clone()),
        }
    }

    /// An end for each call that has none, innermost first.
    fn endings(&self) -> Vec<Scoped> {
        struct Open<'a> {
            id: &'a str,
            agents: &'a [Delegate],
            is_ready: bool,
            has_run: bool,
        }
        let mut open: Vec<Open<'_>> = Vec::new();
        for Scoped { agents, update, .. } in &self.updates {
            match update {
                Update::CallStarted { id, .. } => {
                    open.push(Open { id, agents, is_ready: false, has_run: false });
                }
                Update::CallReady(call) => {
                    open.iter_mut()
                        .filter(|open| open.id == call.id)
                        .for_each(|open| open.is_ready = true);
                }
                Update::CallRunning { id } => {
                    open.iter_mut()
                        .filter(|open| open.id == id)
                        .for_each(|open| open.has_run = true);
                }
                Update::Paused { calls, .. } => {
                    for asked in calls.iter().filter(|call| call.asks_user()) {
                        let same = open.iter_mut().filter(|open| open.id == asked.call.id);
                        same.for_each(|open| open.has_run = false);
                    }
                }
                Update::CallEnded { id, .. } => open.retain(|open| open.id != id),
                Update::Voided => open.retain(|open| open.is_ready || open.agents != agents),
                _ => {}
            }
        }
        let ending = |open: &Open<'_>| {
            let text = match open.has_run {
                true => "The call was interrupted. It may or may not have taken effect.",
                false => "The call was not run.",
            };
            let outcome = Outcome::Failed { text: text.into() };
            Update::CallEnded { id: open.id.to_owned(), outcome }.inside(open.agents)
        };
        open.iter().rev().map(ending).collect()
    }
}
