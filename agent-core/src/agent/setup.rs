//! What a run is given before it starts.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::definition::Blueprint;
use super::event_queue::EventQueue;
use super::{Erased, Steering};
use crate::context::SharedState;
use crate::model::Settings;
use crate::run::{Journal, Past, Record, Terms};
use crate::{AnyModel, Budget, Dep, Error, Limits, Message, OutputMode, RunState, Toolset};

pub(super) enum Start {
    Prompt(Message),
    Resume(Box<RunState>),
}

/// What one run has besides, or in place of, what its agent has.
#[derive(Clone, Default)]
pub(super) struct Additions {
    pub settings: Option<Settings>,
    pub instructions: Vec<String>,
    /// The agent's tools, and then the run's.
    pub toolset: Option<Toolset<Erased>>,
}

pub(super) struct Setup {
    pub blueprint: Arc<Blueprint>,
    start: Option<Start>,
    pub deps: Dep<Erased>,
    pub past: Past,
    pub history: Vec<Message>,
    pub model: AnyModel,
    pub limits: Option<Limits>,
    pub additions: Option<Box<Additions>>,
    pub budget: Option<Budget>,
    pub state: Option<SharedState>,
    pub journal: Option<Arc<dyn Journal>>,
    pub cancel: Option<BoxFuture<'static, ()>>,
    pub events: Option<Arc<EventQueue>>,
    pub steering: Option<Steering>,
    /// An engine drives the run, and so also the runs inside it, one action at a time.
    pub is_stepwise: bool,
}

impl Setup {
    pub fn new(blueprint: Arc<Blueprint>, start: Start, deps: Dep<Erased>) -> Self {
        Self {
            model: blueprint.model.clone(),
            blueprint,
            start: Some(start),
            deps,
            past: Past::default(),
            history: Vec::new(),
            limits: None,
            additions: None,
            budget: None,
            state: None,
            journal: None,
            cancel: None,
            events: None,
            steering: None,
            is_stepwise: false,
        }
    }

    pub fn add_journal(&mut self, journal: impl Journal) {
        self.journal = Some(match self.journal.take() {
            None => Arc::new(journal),
            Some(first) => Arc::new(Both(first, journal)),
        });
    }

    pub fn additions(&mut self) -> &mut Additions {
        self.additions.get_or_insert_default()
    }

    /// The mode in which the run's model gives the output.
    pub fn mode(&self) -> Result<Option<OutputMode>, Error> {
        let has_more_tools =
            self.additions.as_ref().is_some_and(|additions| additions.toolset.is_some());
        self.blueprint.mode_for(&self.model, has_more_tools)
    }

    pub fn resumed(&self) -> Option<&RunState> {
        match &self.start {
            Some(Start::Resume(state)) => Some(state),
            _ => None,
        }
    }

    /// The agent that is in charge of a conversation.
    pub fn in_charge(&self, messages: &[Message]) -> &Blueprint {
        self.blueprint
            .last_transfer(messages)
            .flatten()
            .map_or(&self.blueprint, |member| &member.blueprint)
    }

    /// Its rules, and the first agent's limits under those that the run has been given now or else
    /// `earlier`.
    pub fn terms(&self, messages: &[Message], earlier: Limits) -> Terms {
        Terms::new(
            self.in_charge(messages).rules.clone(),
            self.blueprint.definition.limits,
            self.limits.unwrap_or(earlier),
        )
    }

    pub fn begin(&mut self) -> Result<RunState, Error> {
        Ok(match self.start.take().expect("a run begins once") {
            Start::Prompt(prompt) => {
                let mut past = std::mem::take(&mut self.past);
                past.extend(std::mem::take(&mut self.history))?;
                let has_hooks = !self.in_charge(&past.messages).definition.hooks.is_empty();
                let mut state = RunState::new(
                    self.terms(&past.messages, Limits::default()),
                    past.messages,
                    prompt,
                );
                // An agent with no hook is sent the whole conversation.
                if let Some(summarised) = past.summarised.filter(|_| has_hooks) {
                    state.start_from(summarised);
                }
                state
            }
            Start::Resume(state) if self.history.is_empty() && self.past.messages.is_empty() => {
                *state
            }
            Start::Resume(state) => {
                return Err(
                    Error::config("a resumed run has its history already").with_state(*state)
                );
            }
        })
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

    fn stopped(&self) {
        self.0.stopped();
        self.1.stopped();
    }
}
