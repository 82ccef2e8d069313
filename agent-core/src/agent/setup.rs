//! What a run is given before it starts.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::Erased;
use super::engine::Engine;
use super::outbox::Outbox;
use crate::context::SharedState;
use crate::run::{Journal, Past, Record};
use crate::{AnyModel, Budget, Dep, Error, Limits, Message, RunState};

pub(super) enum Start {
    Prompt(Message),
    Resume(Box<RunState>),
}

pub(super) struct Setup {
    pub engine: Arc<Engine>,
    start: Option<Start>,
    pub deps: Dep<Erased>,
    pub past: Past,
    pub history: Vec<Message>,
    pub model: AnyModel,
    pub limits: Option<Limits>,
    pub budget: Option<Budget>,
    pub state: Option<SharedState>,
    pub journal: Option<Arc<dyn Journal>>,
    pub cancel: Option<BoxFuture<'static, ()>>,
    pub outbox: Option<Arc<Outbox>>,
}

impl Setup {
    pub fn new(engine: Arc<Engine>, start: Start, deps: Dep<Erased>) -> Self {
        Self {
            model: engine.model.clone(),
            engine,
            start: Some(start),
            deps,
            past: Past::default(),
            history: Vec::new(),
            limits: None,
            budget: None,
            state: None,
            journal: None,
            cancel: None,
            outbox: None,
        }
    }

    pub fn add_journal(&mut self, journal: impl Journal) {
        self.journal = Some(match self.journal.take() {
            None => Arc::new(journal),
            Some(first) => Arc::new(Both(first, journal)),
        });
    }

    pub fn begin(&mut self) -> Result<RunState, Error> {
        let mut state = match self.start.take().expect("a run begins once") {
            Start::Prompt(prompt) => {
                let (rules, limits) = (self.engine.rules.clone(), self.engine.definition.limits);
                let mut past = std::mem::take(&mut self.past);
                past.extend(std::mem::take(&mut self.history))?;
                let mut state = RunState::new(rules, limits, past.messages, prompt);
                // An agent with no hook is sent the whole conversation.
                if let Some(summarised) = past.summarised.filter(|_| !self.engine.definition.hooks.is_empty()) {
                    state.start_from(summarised);
                }
                state
            }
            Start::Resume(state) if self.history.is_empty() && self.past.messages.is_empty() => *state,
            Start::Resume(state) => {
                return Err(Error::config("a resumed run has its history already").with_state(*state));
            }
        };
        state.limits = self.limits.unwrap_or(state.limits);
        Ok(state)
    }
}

/// Gives each record to two journals in turn.
struct Both<J>(Arc<dyn Journal>, J);

impl<J: Journal> Journal for Both<J> {
    fn append<'a>(&'a self, sequence: u64, record: &'a Record) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            self.0.append(sequence, record).await?;
            self.1.append(sequence, record).await
        })
    }
}
