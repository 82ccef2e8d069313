//! What a run is given before it starts.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::Erased;
use super::engine::Engine;
use super::outbox::Outbox;
use crate::context::SharedState;
use crate::run::Journal;
use crate::{AnyModel, Budget, Dep, Error, Limits, Message, RunState};

pub(super) enum Start {
    Prompt(Message),
    Resume(Box<RunState>),
}

pub(super) struct Setup {
    pub engine: Arc<Engine>,
    start: Option<Start>,
    pub deps: Dep<Erased>,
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
            history: Vec::new(),
            limits: None,
            budget: None,
            state: None,
            journal: None,
            cancel: None,
            outbox: None,
        }
    }

    pub fn begin(&mut self) -> Result<RunState, Error> {
        let mut state = match self.start.take().expect("a run begins once") {
            Start::Prompt(prompt) => {
                let (rules, limits) = (self.engine.rules.clone(), self.engine.definition.limits);
                RunState::new(rules, limits, std::mem::take(&mut self.history), prompt)
            }
            Start::Resume(state) if self.history.is_empty() => *state,
            Start::Resume(state) => {
                return Err(Error::config("a resumed run has its history already").with_state(*state));
            }
        };
        state.limits = self.limits.unwrap_or(state.limits);
        Ok(state)
    }
}
