//! Rebuilds a conversation from its log, and remembers long ones so that only what is new is read.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use typed_agent::run::Record;
use typed_agent::{RunState, Usage};

use crate::StoreError;
use crate::database::Database;
use crate::journal::{Entry, wait_for_marks};
use crate::log::{Bookmark, Kind, Log};

/// A shorter log is read in less time than one record takes to commit.
const FEWEST_RECORDS: u64 = 100;
/// Of the records of all remembered conversations together.
const MOST_BYTES: usize = 64 << 20;

/// What a conversation's entries come to.
#[derive(Clone, Default)]
pub(crate) struct Replayed {
    pub last_run: Option<RunState>,
    /// Where the last run begins in the log. That record has the run's unique id.
    began_at: usize,
    /// The position in the log from which the last run counts its records.
    pub run_start: u64,
    pub is_stopped: bool,
    /// What the runs before the last one spent.
    earlier_usage: Usage,
    pub labels: Arc<Vec<Option<String>>>,
}

impl Replayed {
    /// The conversation as it stood after its first `count` runs.
    pub async fn first_runs(log: &Log, count: usize) -> Result<Self, StoreError> {
        let (log, mut entries) = Log::load(log.database(), Kind::Conversation, log.id()).await?;
        let mut starts = (0..entries.len()).filter(|at| matches!(entries[*at], Entry::Run { .. }));
        let end = starts.nth(count).unwrap_or(entries.len());
        entries.truncate(end);
        Self::default().with(entries, 0, &log)
    }

    pub fn usage(&self) -> Usage {
        let mut usage = self.earlier_usage;
        usage += self.last_run.as_ref().map(RunState::usage).unwrap_or_default();
        usage
    }

    /// Adds the entries that stand at `start` and after.
    fn with(mut self, entries: Vec<Entry>, start: usize, log: &Log) -> Result<Self, StoreError> {
        let last_start = entries.iter().rposition(|entry| matches!(entry, Entry::Run { .. }));
        for (index, entry) in entries.into_iter().enumerate() {
            // What the model was sent in earlier runs changes no message, and is costly to rebuild.
            if Some(index) < last_start && matches!(entry, Entry::Step(Record::Rewritten { .. })) {
                continue;
            }
            let position = start + index;
            self.apply(entry, position).map_err(|reason| log.damaged(position, reason))?;
        }
        Ok(self)
    }

    fn apply(&mut self, entry: Entry, position: usize) -> Result<(), Box<dyn std::error::Error>> {
        self.is_stopped = matches!(entry, Entry::Stopped);
        match entry {
            Entry::Run { earlier, mut state, label } => {
                self.began_at = position;
                self.run_start = position as u64;
                self.earlier_usage = self.usage();
                Arc::make_mut(&mut self.labels).push(label);
                match self.last_run.take() {
                    Some(last_run) => state.attach_history_of(last_run, earlier)?,
                    None if earlier > 0 => {
                        return Err("it builds on messages that are not there".into());
                    }
                    None => {}
                }
                self.last_run = Some(RunState::replay([Record::Began(state)])?);
            }
            Entry::Step(record) => {
                self.last_run.as_mut().ok_or("no run has begun")?.apply(record)?
            }
            Entry::Stopped => self.run_start += 1,
        }
        Ok(())
    }
}

struct Remembered {
    id: String,
    bookmark: Bookmark,
    replayed: Replayed,
}

/// The long conversations that were loaded lately, the latest last.
#[derive(Clone, Default)]
pub(crate) struct Recent(Arc<Mutex<VecDeque<Remembered>>>);

impl Recent {
    /// It always asks the database, so it sees what other processes have written.
    pub async fn load(&self, database: &Database, id: &str) -> Result<(Log, Replayed), StoreError> {
        wait_for_marks(id).await;
        let (bookmark, known) = self.forget(id).unwrap_or_default();
        let (mut log, entries) =
            Log::load_after(database, Kind::Conversation, id, bookmark).await?;
        let start = log.len() as usize - entries.len();
        let replayed = if start > 0 { known } else { Replayed::default() };
        let replayed = replayed.with(entries, start, &log)?;
        if log.len() >= FEWEST_RECORDS {
            let bookmark = log.take_bookmark(replayed.began_at);
            self.remember(Remembered { id: id.to_owned(), bookmark, replayed: replayed.clone() });
        }
        Ok((log, replayed))
    }

    pub fn forget(&self, id: &str) -> Option<(Bookmark, Replayed)> {
        let mut all = self.lock();
        let index = all.iter().position(|known| known.id == id)?;
        all.remove(index).map(|known| (known.bookmark, known.replayed))
    }

    fn remember(&self, latest: Remembered) {
        let mut all = self.lock();
        all.retain(|known| known.id != latest.id);
        all.push_back(latest);
        let mut bytes: usize = all.iter().map(|known| known.bookmark.bytes).sum();
        while let Some(oldest) = all.pop_front_if(|_| bytes > MOST_BYTES) {
            bytes -= oldest.bookmark.bytes;
        }
    }

    fn lock(&self) -> MutexGuard<'_, VecDeque<Remembered>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
