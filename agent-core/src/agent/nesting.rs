//! What a tool that runs an agent or a workflow shares with the outer driver. It hands each record
//! to that driver, and waits until it is saved.

use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use super::Erased;
use super::driver::{self, Driver};
use crate::run::{Action, Inside, Journal, Place, Record};
use crate::{Error, RunContext, lock};

/// A record for the outer run, and where to say that it is saved.
pub(super) type Report = (Record, oneshot::Sender<()>);

pub(crate) struct Nesting {
    /// How far the call had come, if it has begun.
    inside: Mutex<Option<Inside>>,
    pub outer: Outer,
    pub pace: Pace,
}

/// How far inner runs go at a time.
#[derive(Clone, PartialEq)]
pub(crate) enum Pace {
    /// To their ends.
    Freely,
    /// An engine drives them. Those that are due begin, and those that are done hand in their output.
    BeginAndEnd,
    /// An engine asks for one action of the run at this [`Place::step`].
    Only(String, Action),
}

/// The way to the outer run's journal, for one of its calls.
#[derive(Clone)]
pub(crate) struct Outer {
    call: usize,
    reports: mpsc::UnboundedSender<Report>,
}

impl Nesting {
    pub fn of<D: ?Sized>(ctx: &RunContext<D>) -> Option<&Self> {
        ctx.position.nesting.as_ref()?.downcast_ref()
    }

    pub fn take_inside(&self) -> Inside {
        lock(&self.inside).take().unwrap_or_default()
    }
}

impl Outer {
    pub async fn record(&self, step: &str, record: Record) -> Result<(), Error> {
        let place = Place::new(self.call, step);
        self.report(Record::Inner { place, record: Box::new(record) }).await
    }

    pub async fn save(&self, step: Option<String>, data: Value) -> Result<(), Error> {
        self.report(Record::Saved { call: self.call, step, data }).await
    }

    pub async fn settle(&self) -> Result<(), Error> {
        self.report(Record::Settled(self.call)).await
    }

    async fn report(&self, record: Record) -> Result<(), Error> {
        let (saved, is_saved) = oneshot::channel();
        self.reports.send((record, saved)).ok();
        is_saved.await.map_err(|_| driver::cancelled())
    }
}

impl Journal for Outer {
    fn append<'a>(&'a self, _: u64, record: &'a Record) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(self.record("", record.clone()))
    }
}

/// The call has not ended: it is paused inside, or has done what an engine asked for.
#[derive(Debug)]
pub(crate) struct Unfinished;

impl std::fmt::Display for Unfinished {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the inner run has not ended")
    }
}

impl std::error::Error for Unfinished {}

/// Whether the call goes on with work that it has begun earlier.
pub(super) fn is_under_way(ctx: &RunContext<Erased>) -> bool {
    Nesting::of(ctx).is_some_and(|nesting| lock(&nesting.inside).is_some())
}

pub(super) fn is_stepwise(ctx: &RunContext<Erased>) -> bool {
    Nesting::of(ctx).is_some_and(|nesting| nesting.pace != Pace::Freely)
}

impl Driver {
    pub(super) fn nest(
        &self,
        ctx: &mut RunContext<Erased>,
        call: usize,
        only: Option<(String, Action)>,
        reports: &mpsc::UnboundedSender<Report>,
    ) {
        let pace = match only {
            Some((step, action)) => Pace::Only(step, action),
            None if self.is_stepwise => Pace::BeginAndEnd,
            None => Pace::Freely,
        };
        let nesting = Nesting {
            inside: Mutex::new(self.state.inside(call).cloned()),
            outer: Outer { call, reports: reports.clone() },
            pace,
        };
        Arc::make_mut(&mut ctx.position).nesting = Some(Arc::new(nesting));
    }

    pub(super) async fn save_inner(&mut self, (record, saved): Report) -> Result<(), Error> {
        let earlier = self.state.usage();
        self.commit(record).await?;
        if let Some(budget) = &self.inner_budget {
            budget.mark_reported(self.state.usage().since(earlier));
        }
        saved.send(()).ok();
        Ok(())
    }
}
