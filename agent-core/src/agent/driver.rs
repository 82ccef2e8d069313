//! The one driver: it does what the run's state asks for, and tells it what happened.

use std::pin::pin;
use std::sync::{Arc, Mutex};

use futures_util::future::{BoxFuture, Either, select};
use tracing::Instrument;

use super::definition::{AnyOutput, Blueprint, Offer};
use super::event_queue::EventQueue;
use super::setup::{Additions, Setup};
use super::{Erased, Event, InnerEvent, trace};
use crate::context::{Position, SharedState};
use crate::model::RunMemory;
use crate::run::{Action, Journal, Record, Terms};
use crate::{AnyModel, Budget, Dep, Error, ErrorKind, OutputMode, RunContext, RunState, Toolset, lock};

pub(super) struct Finished {
    pub output: AnyOutput,
    pub state: RunState,
}

pub(super) struct Driver {
    pub blueprint: Arc<Blueprint>,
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
    inner_budget: Option<Budget>,
    journal: Option<Arc<dyn Journal>>,
    /// What a resumed run is to go on under.
    new_terms: Option<Terms>,
}

pub(super) fn drive(mut setup: Setup) -> BoxFuture<'static, Result<Finished, Error>> {
    let span = trace::run(&setup.blueprint.name, &setup.model);
    Box::pin(async move {
        let cancel = setup.cancel.take();
        let mut driver = Driver::new(setup)?;
        let outcome = {
            let run = pin!(driver.run().instrument(span.clone()));
            match cancel {
                None => run.await,
                Some(cancel) => match select(cancel, run).await {
                    Either::Left(_) => Err(cancelled()),
                    Either::Right((outcome, _)) => outcome,
                },
            }
        };
        if let Some(spent) = driver.take_inner_usage() {
            driver.state.apply_unsaved(spent)?;
        }
        trace::end_run(&span, &driver.state, outcome.as_ref().err());
        match outcome {
            Ok(output) => Ok(Finished { output, state: driver.state }),
            Err(error) => Err(error.with_state(driver.state)),
        }
    })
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
    Driver::new(setup)?.step(action).await?;
    Ok(std::mem::take(&mut *lock(&collector.0)))
}

impl Driver {
    fn new(mut setup: Setup) -> Result<Box<Self>, Error> {
        let is_resumed = setup.is_resumed();
        let state = setup.begin()?;
        let mode = tokio::runtime::Handle::try_current()
            .map_err(|_| Error::config("a run must be awaited on a tokio runtime; without one, use `.blocking()`"))
            .and_then(|_| setup.mode());
        let mode = match mode {
            Ok(mode) => mode,
            Err(error) => return Err(error.with_state(state)),
        };
        Ok(Box::new(Self {
            new_terms: is_resumed.then(|| setup.terms(state.own_limits())),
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
        }))
    }

    async fn run(&mut self) -> Result<AnyOutput, Error> {
        self.state.catch_up(self.journal.as_deref()).await?;
        if let Some(terms) = self.new_terms.take() {
            Box::pin(self.resume(terms)).await?;
        }
        loop {
            let action = self.state.next().inspect_err(|_| self.report_pause())?;
            if let Some(output) = self.step(action).await? {
                return Ok(output);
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
        let (call_id, is_approved, retry) = match call.and_then(|index| state.call_facts(index)) {
            Some((call, is_approved, retry)) => (Some(call.id.clone()), is_approved, retry),
            None => (None, false, state.output_retries),
        };
        let budget = self.inner_budget.get_or_insert_with(|| Budget::nested(state.limits, usage, self.budget.clone()));
        let position = Position {
            run_id: state.id.clone(),
            messages: state.messages.clone(),
            usage,
            retry,
            call_id,
            is_approved,
            state: self.shared_state.clone(),
            budget: Some(budget.clone()),
            events: self.events.clone().map(|events| events as _),
        };
        RunContext { deps: self.deps.clone(), position: Arc::new(position) }
    }

    pub fn toolset(&self) -> &Toolset<Erased> {
        let own = self.additions.as_ref().and_then(|additions| additions.toolset.as_ref());
        own.unwrap_or(&self.blueprint.definition.toolset)
    }

    pub async fn current_offer(&mut self) -> Result<Arc<Offer>, Error> {
        let blueprint = self.blueprint.clone();
        let has_own_tools = self.additions.as_ref().is_some_and(|additions| additions.toolset.is_some());
        if blueprint.is_offer_constant && !has_own_tools {
            return Ok(blueprint.offer.clone());
        }
        let ctx = self.context();
        let tools = Box::pin(self.toolset().tools(&ctx)).await?;
        Ok(Arc::new(Offer::new(tools, blueprint.output.as_ref())))
    }
}
