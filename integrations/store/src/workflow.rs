//! The checkpoint of a workflow's run.

use std::collections::HashSet;

use futures_util::future::BoxFuture;
use futures_util::lock::Mutex;
use typed_agent::run::Waiting;
use typed_agent::workflow::{
    Checkpoint, State, Workflow, WorkflowJournal, WorkflowRecord, WorkflowRun,
};
use typed_agent::{Error, IntoDeps, RunState};

use crate::StoreError;
use crate::database::Database;
use crate::log::{Kind, Log};

/// One run of a workflow, as it stood when it was loaded. If another writer has changed it since,
/// writing is a [`StoreError::Conflict`].
pub struct StoredWorkflow {
    log: Log,
    checkpoint: Checkpoint,
    /// The calls that had started when this was loaded, and so take no decision.
    started: HashSet<CallInRun>,
}

/// The ids of a run and of one of its calls.
type CallInRun = (String, String);

impl StoredWorkflow {
    pub(crate) async fn load(database: &Database, id: &str) -> Result<Self, StoreError> {
        let (log, records) = Log::load::<WorkflowRecord>(database, Kind::Workflow, id).await?;
        let misplaced =
            records.iter().zip(0..).position(|(record, position)| record.sequence() != position);
        let mut checkpoint = Checkpoint::from_records(records)
            .map_err(|error| log.damaged(misplaced.unwrap_or(0), error))?;
        Ok(Self { log, started: interrupted(&mut checkpoint), checkpoint })
    }

    /// What has been stored. It has no records until the run starts.
    pub fn checkpoint(&self) -> &Checkpoint {
        &self.checkpoint
    }

    /// The steps that wait, by name. Decisions on their calls last only if this value is then
    /// [resumed](Self::resume).
    pub fn paused(&mut self) -> impl Iterator<Item = (&str, &mut RunState)> {
        self.checkpoint.paused()
    }

    /// Lets [`resume`](Self::resume) take decisions on calls that are [`Waiting::Interrupted`].
    /// Approving one runs it again.
    ///
    /// A call that is still running in another process looks the same, so make sure that process
    /// has ended.
    #[must_use]
    pub fn recovering(self) -> Self {
        Self { started: HashSet::new(), ..self }
    }

    /// Has a new run store each step. It ends with a conflict if the id has been used.
    pub fn start<S: State, D: Send + Sync + 'static>(
        self,
        run: WorkflowRun<S, D>,
    ) -> WorkflowRun<S, D> {
        run.journal(StepJournal(Mutex::new(self.log)))
    }

    /// Goes on after the steps that had finished, and stores the rest.
    ///
    /// # Errors
    ///
    /// Fails if nothing is stored under the id, or another workflow stored it. Unless it is
    /// [`recovering`](Self::recovering), it refuses a decision on a call that has started, so that an
    /// approval that arrives twice cannot run the call twice.
    pub fn resume<S: State, D: Send + Sync + 'static>(
        mut self,
        workflow: &Workflow<S, D>,
        deps: impl IntoDeps<D>,
    ) -> Result<WorkflowRun<S, D>, Error> {
        if self.log.len() == 0 {
            return Err(StoreError::NoRun(self.log.id().to_owned()).into());
        }
        let undecided = interrupted(&mut self.checkpoint);
        if let Some((_, call_id)) = self.started.difference(&undecided).next() {
            return Err(StoreError::NotWaiting(call_id.clone()).into());
        }
        Ok(workflow.resume(self.checkpoint, deps)?.journal(StepJournal(Mutex::new(self.log))))
    }
}

fn interrupted(checkpoint: &mut Checkpoint) -> HashSet<CallInRun> {
    let mut calls = HashSet::new();
    for (_, run) in checkpoint.paused() {
        let started = run.pending().into_iter().filter(|call| call.waiting == Waiting::Interrupted);
        calls.extend(started.map(|pending| (run.id().to_owned(), pending.call.id)));
    }
    calls
}

impl std::fmt::Debug for StoredWorkflow {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("StoredWorkflow").field(&self.log.id()).finish()
    }
}

struct StepJournal(Mutex<Log>);

impl WorkflowJournal for StepJournal {
    fn append<'a>(&'a self, record: &'a WorkflowRecord) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(
            async move { Ok(self.0.lock().await.append_at(record.sequence(), &[record]).await?) },
        )
    }
}
