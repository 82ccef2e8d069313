//! The activities: each does one step of a run, on a worker's own agent.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde_json::Value;
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use typed_agent::run::Record;
use typed_agent::{Error, ErrorKind, RunState};

use crate::agents::AnyAgent;
use crate::failure;
use crate::performer::Performer;
use crate::protocol::{Opening, Step, Subject, TemporalResult, Versioned};
use crate::replica::Replica;

/// A run that is not among these has all its records fetched again.
const MOST_REPLICAS: usize = 256;

pub(crate) struct Activities {
    agents: HashMap<String, Box<AnyAgent>>,
    /// By Temporal's run id, the latest last.
    replicas: Mutex<VecDeque<(String, Replica)>>,
}

#[activities]
impl Activities {
    #[activity(name = "typed_agent.begin")]
    pub(crate) async fn begin(
        self: Arc<Self>,
        ctx: ActivityContext,
        opening: Versioned<Opening>,
    ) -> Result<Versioned<Vec<Record>>, ActivityError> {
        with_heartbeat(&ctx, async {
            let performer = self.performer(opening.body.subject.clone()).await?;
            let state = performer.begin(opening.body).map_err(run_failed)?;
            Versioned::checked(vec![Record::Began(Box::new(state))], "the prompt with its history")
                .map_err(run_failed)
        })
        .await
    }

    #[activity(name = "typed_agent.perform")]
    pub(crate) async fn perform(
        self: Arc<Self>,
        ctx: ActivityContext,
        step: Versioned<Step>,
    ) -> Result<Versioned<Vec<Record>>, ActivityError> {
        let Step { position, action } = step.body;
        with_heartbeat(&ctx, async {
            let (performer, state) = self.prepare(&ctx, position).await?;
            let mut records = performer.perform(state, action).await.map_err(run_failed)?;
            // The workflow recorded the start before it scheduled this.
            records.retain(|record| !is_start(record));
            Versioned::checked(records, "a reply or a tool's result").map_err(run_failed)
        })
        .await
    }

    #[activity(name = "typed_agent.finish")]
    pub(crate) async fn finish(
        self: Arc<Self>,
        ctx: ActivityContext,
        step: Versioned<Step>,
    ) -> Result<Versioned<TemporalResult<Value>>, ActivityError> {
        with_heartbeat(&ctx, async {
            let (performer, state) = self.prepare(&ctx, step.body.position).await?;
            self.take_replica(run_id(&ctx));
            Versioned::checked(performer.finish(state).await.map_err(run_failed)?, "the output")
                .map_err(run_failed)
        })
        .await
    }
}

fn is_start(record: &Record) -> bool {
    match record {
        Record::Inner { record, .. } => is_start(record),
        _ => matches!(record, Record::Started(_)),
    }
}

impl Activities {
    pub fn new(agents: HashMap<String, Box<AnyAgent>>) -> Self {
        Self { agents, replicas: Mutex::default() }
    }

    async fn performer(
        &self,
        Subject { agent, context }: Subject,
    ) -> Result<Box<dyn Performer>, ActivityError> {
        // Another worker may have it, as during a deployment.
        let unknown = || {
            attempt_failed(Error::new(
                ErrorKind::Config,
                format!("the worker has no agent `{agent}`, and no such workflow"),
            ))
        };
        self.agents.get(&agent).ok_or_else(unknown)?(context).await.map_err(attempt_failed)
    }

    async fn prepare(
        &self,
        ctx: &ActivityContext,
        position: usize,
    ) -> Result<(Box<dyn Performer>, RunState), ActivityError> {
        let missing = || {
            attempt_failed(Error::new(ErrorKind::Storage, "the workflow lacks the step's records"))
        };
        let handle = ctx.workflow_handle().ok_or_else(missing)?;
        let mut replica = self
            .take_replica(run_id(ctx))
            .filter(|kept| kept.position <= position)
            .unwrap_or_default();
        // A query is lost with the worker that it went to. That must not cost a tool its one
        // attempt.
        while let Err(error) = replica.catch_up(&handle, position).await {
            if error.kind() != ErrorKind::Connection {
                return Err(attempt_failed(error));
            }
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
        self.keep_replica(run_id(ctx), replica.clone());
        match replica {
            Replica { subject: Some(subject), state: Some(state), position: reached }
                if reached == position =>
            {
                Ok((self.performer(subject).await?, state))
            }
            _ => Err(missing()),
        }
    }

    fn take_replica(&self, run_id: &str) -> Option<Replica> {
        let mut replicas = self.replicas.lock().unwrap_or_else(PoisonError::into_inner);
        let index = replicas.iter().position(|(id, _)| id == run_id)?;
        replicas.remove(index).map(|(_, replica)| replica)
    }

    fn keep_replica(&self, run_id: &str, replica: Replica) {
        let mut replicas = self.replicas.lock().unwrap_or_else(PoisonError::into_inner);
        replicas.retain(|(id, _)| id != run_id);
        if replicas.len() == MOST_REPLICAS {
            replicas.pop_front();
        }
        replicas.push_back((run_id.to_owned(), replica));
    }
}

fn run_id(ctx: &ActivityContext) -> &str {
    ctx.info().workflow_run_id.as_deref().unwrap_or_default()
}

/// Tells Temporal that this worker lives, and drops the work once Temporal no longer wants it.
async fn with_heartbeat<T>(
    ctx: &ActivityContext,
    work: impl Future<Output = Result<T, ActivityError>>,
) -> Result<T, ActivityError> {
    let pause = ctx.info().heartbeat_timeout.unwrap_or(Duration::from_secs(60)) / 10;
    let beat = async {
        loop {
            tokio::time::sleep(pause).await;
            ctx.record_heartbeat(()).await?;
        }
    };
    tokio::select! {
        biased;
        result = work => result,
        () = ctx.cancelled() => Err(ActivityError::cancelled()),
        failed = beat => failed,
    }
}

fn run_failed(error: Error) -> ActivityError {
    ActivityError::application(failure::encode(&error, failure::is_transient(&error)))
}

fn attempt_failed(error: Error) -> ActivityError {
    ActivityError::application(failure::encode(&error, true))
}
