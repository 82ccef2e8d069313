//! The one driver: it does what the run's state asks for, and tells it what happened.

use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::task::{Poll, ready};

use futures_util::future::{BoxFuture, poll_fn};

use super::definition::{AnyOutput, Blueprint, Offer};
use super::event_queue::EventQueue;
use super::setup::{Additions, Setup};
use super::{Erased, Event, InnerEvent, Steering, trace};
use crate::context::{Position, SharedState};
use crate::model::RunMemory;
use crate::run::{Action, Journal, Record, Terms};
use crate::{
    AnyModel, Budget, Dep, Error, ErrorKind, OutputMode, RunContext, RunState, Toolset, lock,
};

pub(super) struct Finished {
    pub output: AnyOutput,
    pub state: RunState,
    pub agent: Arc<Blueprint>,
}

pub(super) struct Driver {
    /// The agent in charge.
    pub blueprint: Arc<Blueprint>,
    /// Set if the run's agent has hand-offs.
    first: Option<Box<FirstAgent>>,
    pub model: AnyModel,
    pub state: RunState,
    /// `None` for text output.
    pub mode: Option<OutputMode>,
    pub additions: Option<Box<Additions>>,
    pub memory: RunMemory,
    pub events: Option<Arc<EventQueue>>,
    /// The tools that the last request offered.
    pub offer: Option<Arc<Offer>>,
    deps: Dep<Erased>,
    shared_state: Option<SharedState>,
    pub budget: Option<Budget>,
    /// What agents inside the current step draw on.
    pub inner_budget: Option<Budget>,
    journal: Option<Arc<dyn Journal>>,
    /// What a resumed run is to go on under.
    new_terms: Option<Terms>,
    pub steering: Option<Steering>,
    pub is_stepwise: bool,
}

/// What the run was started with, to come back to after a hand-off.
struct FirstAgent {
    blueprint: Arc<Blueprint>,
    model: AnyModel,
    mode: Option<OutputMode>,
    deps: Dep<Erased>,
    additions: Option<Box<Additions>>,
}

pub(super) fn drive(mut setup: Setup) -> BoxFuture<'static, Result<Finished, Error>> {
    let span = trace::run(&setup.blueprint.name, &setup.model);
    Box::pin(async move {
        let mut cancel = setup.cancel.take();
        let mut driver = Driver::new(setup)?;
        let outcome = {
            let mut notice = StopNotice(driver.journal.clone());
            let mut run = pin!(driver.run());
            poll_fn(|context| {
                if cancel.as_mut().is_some_and(|cancel| cancel.as_mut().poll(context).is_ready()) {
                    return Poll::Ready(Err(cancelled()));
                }
                let outcome = ready!(span.in_scope(|| run.as_mut().poll(context)));
                notice.0 = None;
                Poll::Ready(outcome)
            })
            .await
        };
        if let Some(spent) = driver.take_inner_usage() {
            driver.state.apply_unsaved(spent)?;
        }
        trace::end_run(&span, &driver.state, outcome.as_ref().err());
        match outcome {
            Ok(output) => Ok(Finished { output, state: driver.state, agent: driver.blueprint }),
            Err(error) => Err(error.with_state(driver.state)),
        }
    })
}

/// Tells the journal of a run that did not come to its own end.
struct StopNotice(Option<Arc<dyn Journal>>);

impl Drop for StopNotice {
    fn drop(&mut self) {
        if let Some(journal) = &self.0 {
            journal.stopped();
        }
    }
}

pub(super) fn cancelled() -> Error {
    Error::new(ErrorKind::Cancelled, "the run was cancelled")
}

pub(super) async fn perform(mut setup: Setup, action: Action) -> Result<Vec<Record>, Error> {
    #[derive(Default)]
    struct Collector(Mutex<Vec<Record>>);

    impl Journal for Collector {
        fn append<'a>(&'a self, _: u64, record: &'a Record) -> BoxFuture<'a, Result<(), Error>> {
            lock(&self.0).push(record.clone());
            Box::pin(async { Ok(()) })
        }
    }

    let collector = Arc::new(Collector::default());
    setup.journal = Some(collector.clone());
    step_once(setup, Some(action)).await?;
    Ok(std::mem::take(&mut *lock(&collector.0)))
}

/// Saves the run's start if it is new, and then does `action`.
pub(super) async fn step_once(mut setup: Setup, action: Option<Action>) -> Result<(), Error> {
    setup.is_stepwise = true;
    let mut driver = Driver::new(setup)?;
    match action {
        Some(action) => driver.step(action).await.map(drop),
        None => driver.state.catch_up(driver.journal.as_deref()).await,
    }
}

impl Driver {
    fn new(mut setup: Setup) -> Result<Box<Self>, Error> {
        let is_resumed = setup.resumed().is_some();
        let state = setup.begin()?;
        let mode = tokio::runtime::Handle::try_current()
            .map_err(|_| {
                Error::config(
                    "a run must be awaited on a tokio runtime; without one, use `.blocking()`",
                )
            })
            .and_then(|_| setup.mode());
        let mode = match mode {
            Ok(mode) => mode,
            Err(error) => return Err(error.with_state(state)),
        };
        let first = (!setup.blueprint.team.is_empty()).then(|| FirstAgent {
            blueprint: setup.blueprint.clone(),
            model: setup.model.clone(),
            mode,
            deps: setup.deps.clone(),
            additions: setup.additions.clone(),
        });
        let mut driver = Box::new(Self {
            new_terms: is_resumed.then(|| setup.terms(state.messages(), state.own_limits())),
            first: first.map(Box::new),
            steering: setup.steering,
            is_stepwise: setup.is_stepwise,
            blueprint: setup.blueprint,
            model: setup.model,
            additions: setup.additions,
            state,
            mode,
            memory: RunMemory::default(),
            events: setup.events,
            offer: None,
            deps: setup.deps,
            shared_state: setup.state,
            budget: setup.budget,
            inner_budget: None,
            journal: setup.journal,
        });
        match driver.follow_transfers(0) {
            Ok(_) => Ok(driver),
            Err(error) => Err(error.with_state(driver.state)),
        }
    }

    /// Puts in charge the agent that the last transfer from message `start` on names, and says
    /// whether there is one.
    pub fn follow_transfers(&mut self, start: usize) -> Result<bool, Error> {
        let Some(first) = &self.first else { return Ok(false) };
        let Some(member) = first.blueprint.last_transfer(&self.state.messages[start..]) else {
            return Ok(false);
        };
        self.model = member
            .filter(|member| member.has_own_model)
            .map_or(&first.model, |member| &member.blueprint.model)
            .clone();
        self.mode = member
            .map_or(Ok(first.mode), |member| member.blueprint.mode_for(&self.model, false))?;
        self.blueprint = member.map_or(&first.blueprint, |member| &member.blueprint).clone();
        self.deps =
            member.map_or_else(|| first.deps.clone(), |member| (member.narrow)(&first.deps));
        self.additions = first.additions.clone();
        // The run's tools are made for the first agent's deps, and its settings from that agent's.
        if let Some(additions) = self.additions.as_mut().filter(|_| member.is_some()) {
            (additions.toolset, additions.settings) = (None, None);
        }
        self.memory = RunMemory::default();
        Ok(true)
    }

    async fn run(&mut self) -> Result<AnyOutput, Error> {
        self.state.catch_up(self.journal.as_deref()).await?;
        if let Some(terms) = self.new_terms.take() {
            Box::pin(self.resume(terms)).await?;
        }
        loop {
            let action = self.state.next().inspect_err(|_| self.report_pause())?;
            // A message that came too late for the answer makes the run go on.
            if let Some(output) = self.step(action).await?
                && (self.steering.as_ref().is_none_or(Steering::close_if_empty))
            {
                return Ok(output);
            }
            if self.state.is_done() {
                Box::pin(self.take_steering()).await?;
            }
        }
    }

    async fn resume(&mut self, terms: Terms) -> Result<(), Error> {
        if let Some(record) = self.state.resumption(terms)? {
            self.commit(record).await?;
        }
        if let Some(events) = &self.events {
            self.state.results_from_caller().iter().for_each(|result| events.push_result(result));
            self.state.answered_calls().for_each(|call| events.skip_result(&call.id));
        }
        Ok(())
    }

    fn report_pause(&self) {
        let pending = self.state.pending();
        if let Some(events) = self.events.as_ref().filter(|_| !pending.is_empty()) {
            events.push(Event::Paused(pending));
        }
    }

    async fn step(&mut self, action: Action) -> Result<Option<AnyOutput>, Error> {
        let outcome = match action {
            Action::Ask => self.ask().await.map(|()| None),
            Action::Call(calls) => self.call(calls).await.map(|()| None),
            Action::Inner(place, action) => {
                Box::pin(self.step_inside(place, *action)).await.map(|()| None)
            }
            Action::Check => Box::pin(self.check()).await,
            Action::Finish => Box::pin(self.recheck()).await.map(Some),
        };
        if let Some(spent) = self.take_inner_usage() {
            self.commit(spent).await?;
        }
        outcome
    }

    /// Saves a record, applies it, and reports what it adds to the conversation.
    pub async fn commit(&mut self, record: Record) -> Result<(), Error> {
        let earlier = self.state.messages.len();
        self.state.commit(record, self.journal.as_deref()).await?;
        if let Some(events) = &self.events {
            events.report(&self.state.messages[earlier..], self.blueprint.output.is_some());
        }
        Ok(())
    }

    pub async fn emit(&self, event: impl FnOnce() -> InnerEvent) {
        if let Some(events) = &self.events {
            events.push(event());
            events.drained().await;
        }
    }

    fn take_inner_usage(&mut self) -> Option<Record> {
        self.inner_budget
            .take()
            .map(|budget| budget.take_unreported())
            .filter(|spent| !spent.is_zero())
            .map(Record::Spent)
    }

    /// The context of the run as a whole.
    pub fn context(&mut self) -> RunContext<Erased> {
        self.context_of(None)
    }

    /// The context of a call of the last reply, by its index.
    pub fn context_of(&mut self, call: Option<usize>) -> RunContext<Erased> {
        let (state, usage) = (&self.state, self.state.usage());
        let budget = self
            .inner_budget
            .get_or_insert_with(|| Budget::nested(state.limits, usage, self.budget.clone()));
        let mut position = Position {
            run_id: state.id.clone(),
            messages: state.messages.clone(),
            usage,
            retry: state.output_retries,
            call_id: None,
            is_approved: false,
            answers: None,
            state: self.shared_state.clone(),
            budget: Some(budget.clone()),
            events: self.events.clone().map(|events| events as _),
            nesting: None,
        };
        if let Some(index) = call {
            state.describe_call(index, &mut position);
        }
        RunContext { deps: self.deps.clone(), position: Arc::new(position) }
    }

    pub fn toolset(&self) -> &Toolset<Erased> {
        let own = self.additions.as_ref().and_then(|additions| additions.toolset.as_ref());
        own.unwrap_or(&self.blueprint.definition.toolset)
    }

    pub async fn current_offer(&mut self) -> Result<Arc<Offer>, Error> {
        let blueprint = self.blueprint.clone();
        let has_own_tools =
            self.additions.as_ref().is_some_and(|additions| additions.toolset.is_some());
        if blueprint.is_offer_constant && !has_own_tools {
            return Ok(blueprint.offer.clone());
        }
        let ctx = self.context();
        let tools = Box::pin(self.toolset().tools(&ctx)).await?;
        Ok(Arc::new(Offer::new(tools, blueprint.output.as_ref())))
    }
}
