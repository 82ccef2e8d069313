//! Writes a run into its conversation's log.

use std::sync::{Arc, Mutex as PlainMutex, MutexGuard, PoisonError};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared, join_all};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use typed_agent::run::{Journal, Record};
use typed_agent::{Error, RunState};

use crate::log::Log;
use crate::{StoreError, background};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    /// A run began. Its state lacks the `earlier` messages that the log holds already.
    Run {
        earlier: usize,
        state: Box<RunState>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        label: Option<String>,
    },
    Step(Record),
    /// The run was cancelled or dropped. It is none of the run's own records.
    Stopped,
}

type Mark = (String, Shared<BoxFuture<'static, ()>>);

/// The `Stopped` entries that are still being written, by conversation. Whoever drops a run cannot
/// wait for that, so the next load does.
static MARKS: PlainMutex<Vec<Mark>> = PlainMutex::new(Vec::new());

fn marks() -> MutexGuard<'static, Vec<Mark>> {
    let mut marks = MARKS.lock().unwrap_or_else(PoisonError::into_inner);
    marks.retain(|(_, written)| written.peek().is_none());
    marks
}

pub(crate) async fn wait_for_marks(id: &str) {
    let of_this = |(marked, written): &Mark| (marked == id).then(|| written.clone());
    let writing: Vec<_> = marks().iter().filter_map(of_this).collect();
    join_all(writing).await;
}

pub(crate) struct RunJournal {
    id: String,
    writer: Arc<Mutex<Writer>>,
}

struct Writer {
    log: Log,
    /// The position in the log from which the run counts its records.
    run_start: u64,
    /// The run before, whose messages the log holds already.
    earlier: Option<RunState>,
    label: Option<String>,
}

impl RunJournal {
    pub fn new(log: Log, run_start: u64, earlier: Option<RunState>, label: Option<String>) -> Self {
        let id = log.id().to_owned();
        Self { id, writer: Arc::new(Mutex::new(Writer { log, run_start, earlier, label })) }
    }
}

impl Writer {
    async fn append(&mut self, sequence: u64, record: Record) -> Result<(), StoreError> {
        let position = self.run_start + sequence;
        let Record::Began(mut state) = record else {
            return self.log.append_at(position, &[Entry::Step(record)]).await;
        };
        let earlier = self.earlier.take();
        let summary = state.detach_summary().map(Entry::Step);
        let began = Entry::Run {
            earlier: state.detach_history(earlier.as_ref().map_or(&[], RunState::messages)),
            state,
            label: self.label.take(),
        };
        // One commit, so that no crash parts a conversation from its summary.
        let entries: Vec<_> = std::iter::once(began).chain(summary).collect();
        self.log.append_at(position, &entries).await?;
        // The run takes them for one record.
        self.run_start = self.log.len() - 1;
        Ok(())
    }

    async fn mark_stopped(&mut self) -> Result<(), StoreError> {
        let has_begun = self.log.len() > self.run_start;
        if has_begun { self.log.append(&[Entry::Stopped]).await } else { Ok(()) }
    }
}

impl Journal for RunJournal {
    fn append<'a>(&'a self, sequence: u64, record: &'a Record) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            let (mut writer, record) = (self.writer.clone().lock_owned().await, record.clone());
            // A write that was cut off would leave the writer unsure where the log ends.
            Ok(background::detach(async move { writer.append(sequence, record).await }).await?)
        })
    }

    fn stopped(&self) {
        let writer = self.writer.clone();
        // If this fails, another writer has gone on, or else the run looks like one that crashed.
        let written = async move { drop(writer.lock().await.mark_stopped().await) };
        let written = written.boxed().shared();
        marks().push((self.id.clone(), written.clone()));
        drop(background::detach(written.map(Ok)));
    }
}
