//! What an error tells of the run that it ended.

use std::sync::OnceLock;

use super::RunState;
use crate::{Error, Message, Usage};

struct Stopped {
    state: RunState,
    history: OnceLock<Vec<Message>>,
}

impl Error {
    pub(crate) fn with_state(self, state: RunState) -> Self {
        self.with_stopped(Box::new(Stopped { state, history: OnceLock::new() }))
    }

    /// What the run had spent.
    pub fn usage(&self) -> Usage {
        self.state().map(RunState::usage).unwrap_or_default()
    }

    /// The conversation so far, with every call answered, so that it can be sent again as it is.
    pub fn messages(&self) -> &[Message] {
        self.stopped()
            .map_or(&[], |Stopped { state, history }| history.get_or_init(|| state.to_history()))
    }

    /// The run where it stopped, if it had started.
    pub fn state(&self) -> Option<&RunState> {
        self.stopped().map(|Stopped { state, .. }| state)
    }

    /// The run where it stopped, to store or to [`resume`](crate::Agent::resume).
    pub fn into_state(self) -> Option<RunState> {
        self.into_stopped().map(|Stopped { state, .. }| state)
    }
}
