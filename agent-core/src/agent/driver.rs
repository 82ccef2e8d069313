//! The one driver: it does what the run's state asks for, and tells it what happened.

use std::pin::pin;
use std::sync::{Arc, Mutex};

use futures_util::future::{BoxFuture, Either, select};
use tracing::Instrument;

use super::engine::{AnyOutput, Engine, Offer};
use super::outbox::{Note, Outbox};
use super::setup::Setup;
use super::{Erased, trace};
use crate::context::{Position, SharedState};
use crate::model::RunCache;
use crate::run::{Action, Journal, Record};
use crate::{AnyModel, Budget, Dep, Error, ErrorKind, OutputMode, RunContext, RunState, Usage, lock};

pub(super) struct Finished {
    pub output: AnyOutput,
    pub state: RunState,
}

pub(super) struct Driver {
    pub engine: Arc<Engine>,
    pub model: AnyModel,
    pub state: RunState,
    /// `None` for text output.
    pub mode: Option<OutputMode>,
    pub cache: RunCache,
    pub outbox: Option<Arc<Outbox>>,
    /// The tools that the last request offered.
    pub offer: Option<Arc<Offer>>,
    deps: Dep<Erased>,
    shared_state: Option<SharedState>,
    budget: Option<Budget>,
    /// What agents inside the current step draw on.
    inner_budget: Option<Budget>,
    journal: Option<Arc<dyn Journal>>,
}

pub(super) fn drive(mut setup: Setup) -> BoxFuture<'static, Result<Finished, Error>> {
    let span = trace::run(&setup.engine.name, &setup.model);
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
        let state = setup.begin()?;
        let mode = tokio::runtime::Handle::try_current()
            .map_err(|_| Error::config("a run must be awaited on a tokio runtime; without one, use `.blocking()`"))
            .and_then(|_| setup.engine.mode_for(&setup.model));
        let mode = match mode {
            Ok(mode) => mode,
            Err(error) => return Err(error.with_state(state)),
        };
        let Setup { engine, deps, model, budget, state: shared_state, journal, outbox, .. } = setup;
        let (cache, offer, inner_budget) = (RunCache::default(), None, None);
        Ok(Box::new(Self {
            engine,
            model,
            state,
            mode,
            cache,
            outbox,
            offer,
            deps,
            shared_state,
            budget,
            inner_budget,
            journal,
        }))
    }

    async fn run(&mut self) -> Result<AnyOutput, Error> {
        self.open_journal().await?;
        loop {
            if let Some(output) = self.step(self.state.next()?).await? {
                return Ok(output);
            }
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

    async fn open_journal(&mut self) -> Result<(), Error> {
        let Some(journal) = &self.journal else {
            self.state.sequence += std::mem::take(&mut self.state.unsaved).len() as u64;
            return Ok(());
        };
        if self.state.sequence == 0 {
            journal.append(0, &Record::Began(Box::new(self.state.clone()))).await?;
            self.state.sequence = 1;
        }
        while let Some(decision) = self.state.unsaved.first() {
            journal.append(self.state.sequence, decision).await?;
            self.state.unsaved.remove(0);
            self.state.sequence += 1;
        }
        Ok(())
    }

    /// Saves a record, then applies it.
    pub async fn commit(&mut self, record: Record) -> Result<(), Error> {
        if let Some(journal) = &self.journal {
            journal.append(self.state.sequence, &record).await?;
        }
        let (turns, sequence) = (self.state.messages.len(), self.state.sequence);
        self.state.apply(record)?;
        if self.journal.is_none() && sequence == 0 {
            // A journal that is added on resuming then starts from the state of that moment.
            self.state.sequence = 0;
        }
        if let Some(outbox) = &self.outbox {
            outbox.report_corrections(&self.state.messages[turns..], self.engine.output.is_some());
        }
        Ok(())
    }

    pub async fn emit(&self, note: impl FnOnce() -> Note) {
        if let Some(outbox) = &self.outbox {
            outbox.push(note());
            outbox.drained().await;
        }
    }

    pub fn reserve(&self, planned: Usage) -> Result<(), Error> {
        self.budget.as_ref().map_or(Ok(()), |budget| budget.reserve(planned))
    }

    pub fn charge(&self, tokens: Usage) {
        if let Some(budget) = &self.budget {
            budget.charge(Usage { requests: 0, tool_calls: 0, ..tokens });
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
            turn: state.messages.len(),
            usage,
            retry,
            call_id,
            is_approved,
            state: self.shared_state.clone(),
            budget: Some(budget.clone()),
        };
        RunContext { deps: self.deps.clone(), position: Arc::new(position) }
    }

    pub async fn current_offer(&mut self) -> Result<Arc<Offer>, Error> {
        let engine = self.engine.clone();
        if engine.is_offer_constant {
            return Ok(engine.offer.clone());
        }
        let tools = Box::pin(engine.definition.toolset.tools(&self.context())).await?;
        Ok(Arc::new(Offer::new(tools, engine.output.as_ref())))
    }
}
