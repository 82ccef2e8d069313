//! Keeps a run's records, and hands each to the journal.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio::sync::Mutex;

use super::checkpoint::{Checkpoint, Entry, WorkflowRecord};
use crate::{Budget, Error, run};

/// Saves the records of a workflow's run, so that [`Checkpoint::from_records`] can rebuild it.
pub trait WorkflowJournal: Send + Sync + 'static {
    /// Saves one record. Calls come in order and one at a time, and the step that made the record
    /// does not count as finished until this returns. An error stops the workflow.
    fn append<'a>(&'a self, record: &'a WorkflowRecord) -> BoxFuture<'a, Result<(), Error>>;
}

pub(super) struct Recorder {
    pub checkpoint: Mutex<Checkpoint>,
    pub journals: Vec<Box<dyn WorkflowJournal>>,
    pub budget: Budget,
}

impl Recorder {
    pub async fn record(&self, entry: Entry) -> Result<(), Error> {
        let mut checkpoint = self.checkpoint.lock().await;
        let record = checkpoint.next_record(entry, self.budget.usage());
        for journal in &self.journals {
            record.entry.check_storable()?;
            journal.append(&record).await?;
        }
        checkpoint.push(record);
        Ok(())
    }
}

/// Saves each record of a step's run among those of its workflow.
pub(super) struct StepJournal {
    pub recorder: Arc<Recorder>,
    pub path: String,
    pub author: String,
}

impl run::Journal for StepJournal {
    fn append<'a>(&'a self, _: u64, record: &'a run::Record) -> BoxFuture<'a, Result<(), Error>> {
        let entry = Entry::Advanced {
            path: self.path.clone(),
            author: self.author.clone(),
            record: record.clone(),
        };
        Box::pin(self.recorder.record(entry))
    }
}
