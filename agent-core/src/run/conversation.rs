//! One run after another: what a run takes over from the last, and how a store keeps each message
//! once.

use std::sync::Arc;

use super::history::{CallIds, is_summary, repair, shared_start};
use super::{Phase, Record, RunState, misplaced};
use crate::{Error, Message};

/// What a run takes over from the one before it.
#[derive(Default)]
pub(crate) struct Past {
    pub messages: Vec<Message>,
    pub summarised: Option<Summarised>,
}

/// What the model was sent in place of a conversation's first messages.
pub(crate) struct Summarised {
    window: Vec<Message>,
    stands_for: usize,
}

impl Past {
    pub fn of(run: &RunState) -> Self {
        // Other rewrites are made again from the whole conversation, which costs no request.
        let window = run.window.as_ref().filter(|window| window.iter().any(is_summary));
        let summarised = window
            .map(|window| Summarised { window: window.clone(), stands_for: run.messages.len() });
        Self { messages: run.to_history(), summarised }
    }

    /// Adds the messages of a history that this does not hold yet.
    pub fn extend(&mut self, mut history: Vec<Message>) -> Result<(), Error> {
        let shared = shared_start(&self.messages, &history);
        if 0 < shared && shared < self.messages.len().min(history.len()) {
            return Err(Error::config(format!(
                "the run's `history` starts like the conversation that it continues, but differs at message {shared}; \
                 give only the messages to add, or start a new conversation"
            )));
        }
        self.messages.extend(history.drain(shared..));
        Ok(())
    }
}

impl RunState {
    /// Has a new run send the model the summary that an earlier run ended with.
    pub(crate) fn start_from(&mut self, Summarised { mut window, stands_for }: Summarised) {
        window.extend_from_slice(self.messages.get(stands_for..).unwrap_or_default());
        self.window = Some(repair(window, &mut CallIds::default()));
    }

    /// For a store that holds `stored` already: takes out the first messages that equal it, and
    /// counts them. The state is unusable until [`attach_history`](Self::attach_history) puts them
    /// back.
    pub fn detach_history(&mut self, stored: &[Message]) -> usize {
        let shared = shared_start(&self.messages, stored);
        // The run under way shares the list, so only the rest of it is copied.
        self.messages = Arc::new(self.messages[shared..].to_vec());
        shared
    }

    /// Puts back the messages that [`detach_history`](Self::detach_history) took out.
    pub fn attach_history(&mut self, history: Vec<Message>) {
        Arc::make_mut(&mut self.messages).splice(..0, history);
    }

    /// Like [`attach_history`](Self::attach_history), with the first `count` messages of the run
    /// before. Nothing is copied, so a store can replay a conversation in linear time.
    pub fn attach_history_of(&mut self, earlier: Self, count: usize) -> Result<(), Error> {
        let stand_ins = earlier.stand_ins();
        let mut messages = Arc::unwrap_or_clone(earlier.messages);
        messages.extend(stand_ins);
        if count > messages.len() {
            return Err(misplaced("the history"));
        }
        if count == messages.len() {
            self.call_ids = earlier.call_ids;
        }
        messages.truncate(count);
        messages.append(Arc::make_mut(&mut self.messages));
        self.messages = Arc::new(messages);
        Ok(())
    }

    /// For a store: takes out the summarised history that a new run starts with, as a record of the
    /// change. Call it before [`detach_history`](Self::detach_history), and store the record right
    /// after the state.
    pub fn detach_summary(&mut self) -> Option<Record> {
        let window = self.window.take_if(|_| matches!(self.phase, Phase::Asking))?;
        Some(Record::rewritten(&self.messages, window))
    }
}
