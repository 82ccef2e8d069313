//! Starts runs and talks to them. This side needs no agent, deps or keys.

use serde::de::DeserializeOwned;
use temporalio_client::errors::{WorkflowGetResultError, WorkflowStartError, WorkflowUpdateError};
use temporalio_client::{Client, WorkflowIdReusePolicy, WorkflowStartOptions};
use typed_agent::run::{Decision, PendingCall};
use typed_agent::{Error, ErrorKind, Message, RunState, Usage};

use crate::RunRequest;
use crate::failure::{self, of_temporal};
use crate::protocol::{Ruling, TemporalResult, Versioned};
use crate::replica::{Handle, Replica, query_failed};
use crate::workflow::AgentWorkflow;

/// Starts runs on the workers of one task queue, and finds them again.
#[derive(Clone)]
pub struct AgentClient {
    client: Client,
    task_queue: String,
}

impl AgentClient {
    /// A client for the workers of `task_queue`.
    pub fn new(client: Client, task_queue: impl Into<String>) -> Self {
        Self { client, task_queue: task_queue.into() }
    }

    /// Starts a run as the workflow `id`.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Config`] if Temporal knows the id, so that a repeated request cannot start a
    /// second run.
    pub async fn start(&self, id: &str, request: RunRequest) -> Result<RunHandle, Error> {
        let start = Versioned::checked(request.0, "the prompt with its history and context")?;
        let start =
            serde_json::to_value(start).map_err(|error| of_temporal(ErrorKind::Config, error))?;
        let options = WorkflowStartOptions::new(&self.task_queue, id)
            .id_reuse_policy(WorkflowIdReusePolicy::RejectDuplicate);
        match self.client.start_workflow(AgentWorkflow::run, start, options.build()).await {
            Ok(_) => Ok(self.run(id)),
            Err(error @ WorkflowStartError::Rpc(_)) => {
                Err(of_temporal(ErrorKind::Connection, error))
            }
            Err(error) => Err(of_temporal(ErrorKind::Config, error)),
        }
    }

    /// The run that was started as `id`, by any process.
    pub fn run(&self, id: &str) -> RunHandle {
        RunHandle(self.client.get_workflow_handle(id))
    }
}

/// A run on Temporal. Dropping this leaves the run alone.
///
/// All but [`result`](Self::result) and [`cancel`](Self::cancel) need a live worker to answer.
pub struct RunHandle(Handle);

impl RunHandle {
    /// Waits for the end, through any pauses. `O` is the agent's output, or the workflow's state.
    ///
    /// # Errors
    ///
    /// A failed run gives its error's kind and message. The handle has its [`usage`](Self::usage)
    /// and [`messages`](Self::messages).
    pub async fn result<O: DeserializeOwned>(&self) -> Result<TemporalResult<O>, Error> {
        use WorkflowGetResultError as Ended;
        let TemporalResult { output, usage } = match self.0.get_result(Default::default()).await {
            Ok(finished) => finished.body,
            Err(Ended::Failed(cause)) => return Err(failure::decode(&cause)),
            Err(error) => {
                let kind = match error {
                    Ended::Cancelled { .. } | Ended::Terminated { .. } => ErrorKind::Cancelled,
                    Ended::TimedOut => ErrorKind::Timeout,
                    Ended::NotFound(_) => ErrorKind::Config,
                    Ended::Rpc(_) => ErrorKind::Connection,
                    _ => ErrorKind::Storage,
                };
                return Err(of_temporal(kind, error));
            }
        };
        let output = serde_json::from_value(output).map_err(|error| {
            Error::new(ErrorKind::Config, format!("the output is of another type: {error}"))
        })?;
        Ok(TemporalResult { output, usage })
    }

    /// The calls that wait for a decision now.
    pub async fn pending(&self) -> Result<Vec<PendingCall>, Error> {
        self.0.query(AgentWorkflow::pending, (), Default::default()).await.map_err(query_failed)
    }

    /// The conversation so far, with every call answered, so that it can be the history of another
    /// run.
    pub async fn messages(&self) -> Result<Vec<Message>, Error> {
        Ok(self.state().await?.map(|state| state.to_history()).unwrap_or_default())
    }

    /// What the run has spent so far, or had spent when it failed.
    pub async fn usage(&self) -> Result<Usage, Error> {
        Ok(self.state().await?.map(|state| state.usage()).unwrap_or_default())
    }

    async fn state(&self) -> Result<Option<RunState>, Error> {
        let mut replica = Replica::default();
        replica.catch_up(&self.0, usize::MAX).await?;
        Ok(replica.state)
    }

    /// Decides on a call that waits for approval, an answer or its result.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Config`] for any other call, so that an approval that arrives twice cannot run
    /// it twice.
    pub async fn decide(&self, call_id: &str, decision: Decision) -> Result<(), Error> {
        self.rule(Ruling { call_id: call_id.to_owned(), decision, is_recovery: false }).await
    }

    /// Decides on a call that is [`Interrupted`](typed_agent::run::Waiting::Interrupted). Approving
    /// it runs it again.
    pub async fn recover(&self, call_id: &str, decision: Decision) -> Result<(), Error> {
        self.rule(Ruling { call_id: call_id.to_owned(), decision, is_recovery: true }).await
    }

    async fn rule(&self, ruling: Ruling) -> Result<(), Error> {
        let ruling = Versioned::checked(ruling, "the decision")?;
        self.0.execute_update(AgentWorkflow::decide, ruling, Default::default()).await.map_err(
            |error| match error {
                WorkflowUpdateError::Failed(refusal) => {
                    Error::new(ErrorKind::Config, refusal.message)
                }
                WorkflowUpdateError::NotFound(_) => {
                    Error::new(ErrorKind::Config, "the run has ended, or never began")
                }
                error => of_temporal(ErrorKind::Connection, error),
            },
        )
    }

    /// Asks the run to end with [`ErrorKind::Cancelled`]. A step under way is dropped at its next
    /// heartbeat.
    pub async fn cancel(&self) -> Result<(), Error> {
        self.0
            .cancel(Default::default())
            .await
            .map_err(|error| of_temporal(ErrorKind::Connection, error))
    }
}

// The SDK's client holds the key to the server.
impl std::fmt::Debug for AgentClient {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("AgentClient").field(&self.task_queue).finish()
    }
}

impl std::fmt::Debug for RunHandle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("RunHandle").field(&self.0.info().workflow_id).finish()
    }
}
