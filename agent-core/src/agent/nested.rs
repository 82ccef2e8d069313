//! An agent as another's tool. Its run hands each record to the outer driver, and waits until that
//! is saved.

use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, oneshot};

use super::driver::{self, Driver};
use super::event_queue::EventQueue;
use super::{Agent, Erased, Run};
use crate::run::{Action, Journal, Record};
use crate::{Error, Message, RunContext, RunState, Tool, ToolError, lock};

const EFFECTS: &str = "\nIts calls that took effect: ";
const NO_EFFECTS: &str = "none";

/// A record of the run inside the call with this index, and where to say that it is saved.
pub(super) type Report = (usize, Record, oneshot::Sender<()>);

/// What the outer driver tells the tool.
struct Nesting {
    /// The inner run so far, if it has begun.
    state: Mutex<Option<RunState>>,
    journal: OuterJournal,
    is_stepwise: bool,
    action: Option<Action>,
}

#[derive(Clone)]
struct OuterJournal(usize, mpsc::UnboundedSender<Report>);

impl Journal for OuterJournal {
    fn append<'a>(&'a self, _: u64, record: &'a Record) -> BoxFuture<'a, Result<(), Error>> {
        let (saved, is_saved) = oneshot::channel();
        self.1.send((self.0, record.clone(), saved)).ok();
        Box::pin(async { is_saved.await.map_err(|_| driver::cancelled()) })
    }
}

/// The call has not ended: its run is paused, or has done the one step that it was asked for.
#[derive(Debug)]
pub(super) struct Unfinished;

impl std::fmt::Display for Unfinished {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the inner run has not ended")
    }
}

impl std::error::Error for Unfinished {}

fn nesting<D>(ctx: &RunContext<D>) -> Option<&Nesting> {
    ctx.position.nesting.as_ref()?.downcast_ref()
}

/// Whether the call goes on with a run that it has begun earlier.
pub(super) fn is_under_way(ctx: &RunContext<Erased>) -> bool {
    nesting(ctx).is_some_and(|nesting| lock(&nesting.state).is_some())
}

pub(super) fn is_one_step(ctx: &RunContext<Erased>) -> bool {
    nesting(ctx).is_some_and(|nesting| nesting.action.is_some())
}

impl Driver {
    pub(super) fn nest(
        &self,
        ctx: &mut RunContext<Erased>,
        index: usize,
        action: Option<Action>,
        reports: &mpsc::UnboundedSender<Report>,
    ) {
        let state = Mutex::new(self.state.inner(index).cloned());
        let journal = OuterJournal(index, reports.clone());
        let nesting = Nesting { state, journal, is_stepwise: self.is_stepwise, action };
        Arc::make_mut(&mut ctx.position).nesting = Some(Arc::new(nesting));
    }

    pub(super) async fn save_inner(&mut self, (call, record, saved): Report) -> Result<(), Error> {
        let earlier = self.state.usage();
        self.commit(Record::Inner { call, record: Box::new(record) }).await?;
        self.inner_budget
            .as_ref()
            .inspect(|budget| budget.mark_reported(self.state.usage().since(earlier)));
        saved.send(()).ok();
        Ok(())
    }
}

impl<D: Send + Sync + 'static, O: Serialize + Send + 'static> Agent<D, O> {
    /// This agent as another's tool, on the same dependencies, usage and limits.
    ///
    /// Its steps are streamed and saved with the outer run's, and its pauses pause that run. If it
    /// gives up, the outer model reads why. With a [`timeout`](Tool::timeout) the call is a single
    /// step instead, which cannot pause.
    pub fn as_tool(&self, name: impl Into<String>, description: impl Into<String>) -> Tool<D> {
        #[derive(Deserialize, JsonSchema)]
        struct Delegation {
            /// The task, with all that is needed to do it.
            prompt: String,
        }
        let (agent, name) = (self.clone(), name.into());
        let own_name = name.clone();
        let delegate =
            move |ctx, Delegation { prompt }| agent.clone().delegate(ctx, prompt, own_name.clone());
        // The inner run has limits on its own waits.
        let mut tool = Tool::new(name, description, delegate).timeout(std::time::Duration::MAX);
        tool.options.is_agent = true;
        if self.needs_approval() { tool.may_need_approval() } else { tool }
    }

    async fn delegate(
        self,
        ctx: RunContext<D>,
        prompt: String,
        name: String,
    ) -> Result<O, ToolError> {
        let nesting = nesting(&ctx);
        let earlier = nesting.and_then(|nesting| lock(&nesting.state).take());
        if let Some(failure) = earlier.as_ref().and_then(given_up) {
            return Err(failure);
        }
        let is_done = earlier.as_ref().is_some_and(RunState::is_done);
        let run = match earlier {
            Some(state) => self.resume(state, ctx.deps.clone()),
            None => self.run_with(prompt, ctx.deps.clone()),
        };
        let mut run = run.budget(&ctx.budget());
        run.setup.state.clone_from(&ctx.position.state);
        if let Some(nesting) = nesting {
            run = run.journal(nesting.journal.clone());
            if nesting.is_stepwise && !is_done {
                Box::pin(driver::step_once(run.setup, nesting.action.clone())).await?;
                return Err(Unfinished.into());
            }
        }
        finish(run, &ctx, &name).await.map_err(|error| match error.state() {
            Some(state) if let Some(failure) = given_up(state) => failure,
            Some(_) if nesting.is_some() && error.kind() == crate::ErrorKind::Paused => {
                Unfinished.into()
            }
            _ => error.into(),
        })
    }
}

async fn finish<D: Send + Sync + 'static, O: Send + 'static>(
    run: Run<D, O>,
    ctx: &RunContext<D>,
    name: &str,
) -> Result<O, Error> {
    let call_id = ctx.call_id().unwrap_or_default();
    match EventQueue::of(ctx) {
        None => Ok(run.await?.output),
        Some(events) => run.stream().forward(|event| events.nest(name, call_id, event)).await,
    }
}

/// What the outer model reads of a run that cannot go on. It needs to know what was done, so as not
/// to ask for it again.
fn given_up(state: &RunState) -> Option<ToolError> {
    let reason = state.dead_end()?;
    let history = state.to_history();
    let effects =
        history.iter().flat_map(Message::results).filter_map(|result| match result.is_error {
            false => Some(&*result.name),
            // An agent further in has given up too.
            true => result
                .content
                .rsplit_once(EFFECTS)
                .map(|(_, names)| names)
                .filter(|names| *names != NO_EFFECTS),
        });
    let effects = Some(effects.collect::<Vec<_>>().join(", ")).filter(|names| !names.is_empty());
    Some(ToolError::failed(format!(
        "The agent gave up: {reason}{EFFECTS}{}",
        effects.as_deref().unwrap_or(NO_EFFECTS)
    )))
}
