//! The workflow: it holds the run's state, and has activities do what the state asks for.
//!
//! An activity is told only how many records the run had, and fetches them with a query. Queries
//! are not part of Temporal's history, which therefore holds each record once.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::Value;
use temporalio_common::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::workflows::join_all;
use temporalio_sdk::{
    ActivityExecutionError, ActivityOptions, SyncWorkflowContext, WorkflowContext,
    WorkflowContextView, WorkflowResult, WorkflowTermination,
};
use typed_agent::run::{Action, CallPolicy, PendingCall, Place, Record, Waiting};
use typed_agent::{Error, ErrorKind, RunState, ToolCall};

use crate::activities::Activities;
use crate::failure;
use crate::protocol::{
    Page, Patience, Ruling, Start, Step, Subject, TemporalResult, Versioned, size,
};

/// Temporal terminates a workflow at 50 MiB or 51,200 events. A run stops earlier, and says why.
const MOST_BYTES: usize = 32 << 20;
const MOST_EVENTS: u32 = 40_000;
const PAGE_BYTES: usize = 256 << 10;

type Context = WorkflowContext<AgentWorkflow>;

#[workflow]
#[derive(Default)]
pub(crate) struct AgentWorkflow {
    subject: Option<Subject>,
    state: Option<RunState>,
    /// Each with its size.
    records: Vec<(Record, usize)>,
    bytes: usize,
    /// The ids of the calls under way, which the state cannot tell from interrupted ones.
    running: BTreeSet<String>,
    has_ended: bool,
}

#[workflow_methods]
impl AgentWorkflow {
    #[run(name = "typed_agent.run")]
    pub(crate) async fn run(
        ctx: &mut WorkflowContext<Self>,
        start: Value,
    ) -> WorkflowResult<Versioned<TemporalResult<Value>>> {
        // Decoded here, since the SDK would not say why it could not.
        let start: Versioned<Start> =
            serde_json::from_value(start).unwrap_or_else(|error| hold(error));
        let ended = drive(ctx, start.body).await;
        ctx.state_mut(|this| this.has_ended = true);
        ended
    }

    #[query]
    pub(crate) fn records(&self, _ctx: &WorkflowContextView, from: usize) -> Versioned<Page> {
        let mut bytes = 0;
        let page =
            self.records.iter().skip(from).enumerate().map_while(|(index, (record, size))| {
                bytes += size;
                (index == 0 || bytes <= PAGE_BYTES).then(|| record.clone())
            });
        let subject = self.subject.as_ref().filter(|_| from == 0).cloned();
        Versioned::new(Page { subject, records: page.collect(), total: self.records.len() })
    }

    #[query]
    pub(crate) fn pending(&self, _ctx: &WorkflowContextView) -> Vec<PendingCall> {
        self.waiting_calls()
    }

    #[update_validator(decide)]
    fn validate_decide(
        &self,
        _ctx: &WorkflowContextView,
        ruling: &Versioned<Ruling>,
    ) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        let Ruling { call_id, is_recovery, decision } = &ruling.body;
        let fits = |pending: &PendingCall| {
            pending.call.id == *call_id && (pending.waiting == Waiting::Interrupted) == *is_recovery
        };
        match self.waiting_calls().iter().any(fits) {
            true => Ok(self.run_state().check_decision(call_id, decision)?),
            false => Err(format!("the call {call_id:?} does not wait for this decision").into()),
        }
    }

    #[update]
    pub(crate) fn decide(
        &mut self,
        _ctx: &mut SyncWorkflowContext<Self>,
        ruling: Versioned<Ruling>,
    ) {
        let Ruling { call_id, decision, .. } = ruling.body;
        self.record(Record::Decided { call_id, decision });
    }
}

impl AgentWorkflow {
    fn run_state(&self) -> &RunState {
        self.state.as_ref().expect("the first activity begins the run")
    }

    fn run_at(&self, path: &[Place]) -> Option<&RunState> {
        path.iter().try_fold(self.run_state(), RunState::inner)
    }

    /// A call of the run at `path`, with the id that it has among the pending ones.
    fn call_at(&self, path: &[Place], index: usize) -> Option<(ToolCall, CallPolicy)> {
        let (mut run, mut prefix) = (self.run_state(), String::new());
        for place in path {
            prefix += &place.id_prefix(run.call(place.call())?.0);
            run = run.inner(place)?;
        }
        let (mut call, policy) = run.call(index).map(|(call, policy)| (call.clone(), policy))?;
        call.id.insert_str(0, &prefix);
        Some((call, policy))
    }

    fn waiting_calls(&self) -> Vec<PendingCall> {
        let pending = self.state.iter().filter(|_| !self.has_ended).flat_map(RunState::pending);
        pending.filter(|pending| !self.running.contains(&pending.call.id)).collect()
    }

    fn record(&mut self, record: Record) {
        crate::replica::advance(&mut self.state, record.clone())
            .unwrap_or_else(|error| hold(error));
        let size = size(&record);
        self.bytes += size;
        self.records.push((record, size));
    }

    fn record_all(&mut self, records: Versioned<Vec<Record>>) {
        records.body.into_iter().for_each(|record| self.record(record));
    }
}

async fn drive(
    ctx: &Context,
    Start { opening, patience }: Start,
) -> WorkflowResult<Versioned<TemporalResult<Value>>> {
    ctx.state_mut(|this| this.subject = Some(opening.subject.clone()));
    let begin = ctx.execute_activity(
        Activities::begin,
        Versioned::new(opening),
        options(patience, "begin"),
    );
    let began = begin.await.map_err(step_failed)?;
    ctx.state_mut(|this| this.record_all(began));
    loop {
        let (next, position) = ctx.state(|this| (this.run_state().next(), this.records.len()));
        match next {
            Err(error) if error.kind() == ErrorKind::Paused => {
                ctx.wait_condition(|this| this.records.len() > position).await?;
            }
            Err(error) => return Err(run_failed(&error)),
            Ok(Action::Finish) => {
                let step = Versioned::new(Step { position, action: Action::Finish });
                let finish =
                    ctx.execute_activity(Activities::finish, step, options(patience, "output"));
                return finish.await.map_err(step_failed);
            }
            Ok(action) => step(ctx, patience, &[], action).await?,
        }
    }
}

/// Does an action of the run at `path`, whose outermost place comes first.
async fn step(
    ctx: &Context,
    patience: Patience,
    path: &[Place],
    action: Action,
) -> WorkflowResult<()> {
    if ctx.state(|this| this.bytes) > MOST_BYTES || ctx.history_length() > MOST_EVENTS {
        let limits = format!("{} MiB of records or {MOST_EVENTS} events", MOST_BYTES >> 20);
        let message =
            format!("the run has passed {limits}, the limit on Temporal; split it into several");
        return Err(run_failed(&Error::new(ErrorKind::LimitExceeded, message)));
    }
    let position = ctx.state(|this| this.records.len());
    if let Action::Call(calls) = action {
        let wrap = |record, place: &Place| Record::Inner {
            place: place.clone(),
            record: Box::new(record),
        };
        ctx.state_mut(|this| {
            this.record(path.iter().rev().fold(Record::Started(calls.clone()), wrap))
        });
        let calls: Vec<_> =
            calls.into_iter().map(|index| call(ctx, patience, position, path, index)).collect();
        return join_all(calls).await.into_iter().collect();
    }
    let options = options(patience, if action == Action::Ask { "model" } else { "check" });
    let activity =
        ctx.execute_activity(Activities::perform, step_at(position, path, action), options);
    let records = activity.await.map_err(step_failed)?;
    ctx.state_mut(|this| this.record_all(records));
    Ok(())
}

fn step_at(position: usize, path: &[Place], action: Action) -> Versioned<Step> {
    let action = path
        .iter()
        .rev()
        .fold(action, |action, place| Action::Inner(place.clone(), Box::new(action)));
    Versioned::new(Step { position, action })
}

async fn call(
    ctx: &Context,
    patience: Patience,
    position: usize,
    path: &[Place],
    index: usize,
) -> WorkflowResult<()> {
    let (call, policy) =
        ctx.state(|this| this.call_at(path, index)).expect("the state asked for this call");
    ctx.state_mut(|this| this.running.insert(call.id.clone()));
    // The activity of an agent or a workflow only begins and ends the runs inside it.
    let may_repeat = policy.is_idempotent || policy.is_agent;
    let attempts = if may_repeat { patience.attempts } else { 1 };
    // The model chose the name, and Temporal limits a summary's size.
    let summary: String = "tool ".chars().chain(call.name.chars()).take(48).collect();
    let options = options(Patience { attempts, ..patience }, &summary);
    match ctx
        .execute_activity(
            Activities::perform,
            step_at(position, path, Action::Call(vec![index])),
            options,
        )
        .await
    {
        Ok(records) => ctx.state_mut(|this| this.record_all(records)),
        // With no result, the state has the call as interrupted, and pauses for a decision.
        Err(ActivityExecutionError::Failed(lost))
            if !may_repeat && !lost.cause().is_some_and(failure::is_final) => {}
        Err(error) => return Err(step_failed(error)),
    }
    ctx.state_mut(|this| this.running.remove(&call.id));
    let places = ctx.state(|this| this.run_at(path).map(|run| run.places(index)));
    let paths = places.into_iter().flatten().map(|place| [path, &[place]].concat());
    let runs: Vec<_> = paths.map(|path| drive_inner(ctx, patience, path)).collect();
    join_all(runs).await.into_iter().collect()
}

/// Once the inner run has ended or failed, the outer one asks for its call again.
async fn drive_inner(ctx: &Context, patience: Patience, path: Vec<Place>) -> WorkflowResult<()> {
    let next = |this: &AgentWorkflow| {
        this.run_at(&path)?.next().ok().filter(|action| *action != Action::Finish)
    };
    while let Some(action) = ctx.state(next) {
        Box::pin(step(ctx, patience, &path, action)).await?;
    }
    Ok(())
}

fn options(
    Patience { step_timeout, heartbeat_timeout, attempts }: Patience,
    summary: &str,
) -> ActivityOptions {
    let retries = RetryPolicy::builder()
        .maximum_attempts(attempts)
        .maximum_interval(Duration::from_secs(60))
        .build();
    ActivityOptions::with_start_to_close_timeout(step_timeout)
        .heartbeat_timeout(heartbeat_timeout)
        .retry_policy(retries)
        .summary(summary.to_owned())
        .build()
}

fn step_failed(error: ActivityExecutionError) -> WorkflowTermination {
    match (&error, error.cause()) {
        (ActivityExecutionError::Serialization(unreadable), _) => hold(unreadable),
        (ActivityExecutionError::Failed(_), Some(cause)) => run_failed(&failure::decode(cause)),
        _ => error.into(),
    }
}

fn run_failed(error: &Error) -> WorkflowTermination {
    failure::encode(error, false).into()
}

/// A panic fails only the workflow task, so the run stays as it is for a worker that can read it.
fn hold(reason: impl std::fmt::Display) -> ! {
    panic!("this worker cannot read a record of the run: {reason}")
}

#[cfg(test)]
mod tests {
    use temporalio_client::WorkflowHistory;
    use temporalio_sdk::workflow_replayer::{WorkflowReplayer, WorkflowReplayerOptions};

    use super::AgentWorkflow;

    /// Runs that are under way during an upgrade depend on this. The sample is never edited.
    #[tokio::test]
    async fn the_stored_history_of_format_1_replays() -> anyhow::Result<()> {
        let options = WorkflowReplayerOptions::new().register_workflow::<AgentWorkflow>()?.build();
        let history = WorkflowHistory::from_json(include_bytes!("../samples/history-1.json"))?;
        Ok(WorkflowReplayer::new(options)?.replay_workflow(history).await?)
    }
}
