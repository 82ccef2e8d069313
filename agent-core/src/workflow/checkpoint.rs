//! The stored form of a workflow's run: a list of records that only grows.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};

use super::held::Held;
use super::shape::Shape;
use super::{Change, State};
use crate::run::{self, FormatVersion};
use crate::{Error, ErrorKind, Message, RunState, Usage};

/// One thing that happened in a workflow's run. Store it as JSON, or another self-describing
/// format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkflowRecord {
    version: FormatVersion,
    sequence: u64,
    /// What the workflow had spent by then.
    usage: Usage,
    #[serde(serialize_with = "serialize_if_storable")]
    pub(super) entry: Entry,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Entry {
    Started {
        #[serde(default = "crate::id::new_id")]
        id: Arc<str>,
        workflow: String,
        outline: String,
        prompt: String,
        state: Held,
    },
    Finished {
        path: String,
        /// Empty in format 1.
        #[serde(default)]
        author: String,
        result: StepResult,
    },
    /// One record of a step's run, kept only with a journal. Each start or resumption writes a
    /// `Began`.
    Advanced { path: String, author: String, record: run::Record },
    /// A step paused, or failed where it can go on.
    Suspended { path: String, author: String, run: Box<RunState> },
    /// A suspended step went on, with no journal.
    Resumed { path: String },
    /// Keeps the usage of a step that failed.
    Failed { path: String },
}

fn serialize_if_storable<S: Serializer>(entry: &Entry, serializer: S) -> Result<S::Ok, S::Error> {
    match entry.loss() {
        Some(loss) => Err(serde::ser::Error::custom(loss)),
        None => entry.serialize(serializer),
    }
}

impl Entry {
    pub fn check_storable(&self) -> Result<(), Error> {
        self.loss().map_or(Ok(()), |loss| Err(Error::new(ErrorKind::Storage, loss)))
    }

    /// Why a run that resumed from the stored entry would have another value.
    fn loss(&self) -> Option<String> {
        match self {
            Self::Started { state, .. } => {
                Some(format!("the first state cannot be stored: {}", state.loss()?))
            }
            Self::Finished { result, .. } => {
                let (key, loss) =
                    result.change.values().find_map(|(key, value)| Some((key, value.loss()?)))?;
                Some(format!("the value of `{key}` cannot be stored: {loss}"))
            }
            _ => None,
        }
    }

    pub fn path(&self) -> Option<&str> {
        match self {
            Self::Started { .. } => None,
            Self::Finished { path, .. }
            | Self::Advanced { path, .. }
            | Self::Suspended { path, .. }
            | Self::Resumed { path }
            | Self::Failed { path } => Some(path),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct StepResult {
    pub content: Option<String>,
    pub change: Change,
    /// A code step left its loop, or a rule said yes.
    pub signal: bool,
    /// What an agent that keeps its history adds to it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<Message>,
}

impl StepResult {
    pub fn for_record(&self) -> Self {
        let change =
            Change::of(self.change.values().map(|(key, value)| (key, value.clone().for_record())));
        let (content, messages) = (self.content.clone(), self.messages.clone());
        Self { content, change, signal: self.signal, messages }
    }
}

impl WorkflowRecord {
    /// Its position in the run, from 0. A store that refuses a position twice keeps two processes
    /// from continuing one run.
    pub fn sequence(&self) -> u64 {
        self.sequence
    }
}

/// The position and state of a workflow's run. It serialises as the list of its records.
///
/// Serialising fails if JSON would change a value of the state, such as an infinite number. Such a
/// checkpoint still resumes from memory.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "Vec<WorkflowRecord>", into = "Vec<WorkflowRecord>")]
pub struct Checkpoint {
    records: Vec<WorkflowRecord>,
}

impl Checkpoint {
    /// Rebuilds a run from the records that its [`WorkflowJournal`](super::WorkflowJournal)
    /// received.
    ///
    /// # Errors
    ///
    /// Fails if a record is missing, repeated or out of order.
    pub fn from_records(records: impl IntoIterator<Item = WorkflowRecord>) -> Result<Self, Error> {
        let records = Vec::from_iter(records);
        match (0..).zip(&records).find(|(position, record)| record.sequence != *position) {
            Some((position, record)) => Err(unusable(format!(
                "record {} stands where record {position} should",
                record.sequence
            ))),
            None => {
                let mut checkpoint = Self { records };
                checkpoint.suspend_open_runs().map(|()| checkpoint)
            }
        }
    }

    /// Replaces the last record of each agent that was cut short with the state that its records
    /// give.
    pub(super) fn suspend_open_runs(&mut self) -> Result<(), Error> {
        let mut open = HashMap::new();
        for (position, WorkflowRecord { entry, .. }) in self.records.iter().enumerate() {
            let Some(path) = entry.path() else { continue };
            let earlier = open.remove(path).map(|(_, _, run): (_, _, RunState)| run);
            let Entry::Advanced { author, record, .. } = entry else { continue };
            let run = match earlier.filter(|_| !matches!(record, run::Record::Began(_))) {
                Some(mut run) => run.apply(record.clone()).map(|()| run),
                None => RunState::replay([record.clone()]),
            };
            open.insert(path.to_owned(), (position, author.clone(), run?));
        }
        for (path, (position, author, run)) in open {
            self.records[position].entry = Entry::Suspended { path, author, run: Box::new(run) };
        }
        Ok(())
    }

    /// The records, oldest first.
    pub fn records(&self) -> &[WorkflowRecord] {
        &self.records
    }

    /// What the workflow had spent.
    pub fn usage(&self) -> Usage {
        self.records.last().map(|record| record.usage).unwrap_or_default()
    }

    /// The steps that wait, by name. Decide on their pending calls, then resume the workflow.
    pub fn paused(&mut self) -> impl Iterator<Item = (&str, &mut RunState)> {
        let mut seen = HashSet::new();
        let latest_first = self.records.iter_mut().rev().filter_map(move |record| {
            let is_latest = seen.insert(record.entry.path()?.to_owned());
            match &mut record.entry {
                Entry::Suspended { author, run, .. } if is_latest => {
                    Some((author.as_str(), &mut **run))
                }
                _ => None,
            }
        });
        Vec::from_iter(latest_first).into_iter().rev().filter(|(_, run)| !run.pending().is_empty())
    }

    /// The run of the agent that has stopped at this [`path`](super::StepReport::path).
    pub fn stopped_at(&self, path: &str) -> Option<&RunState> {
        match &self.records.iter().rfind(|record| record.entry.path() == Some(path))?.entry {
            Entry::Suspended { run, .. } => Some(run),
            _ => None,
        }
    }

    /// The runs of the steps that have stopped before their ends.
    pub(super) fn open_runs(&self) -> impl Iterator<Item = &RunState> {
        let mut seen = HashSet::new();
        self.records.iter().rev().filter_map(move |record| {
            let is_latest = seen.insert(record.entry.path()?);
            match &record.entry {
                Entry::Suspended { run, .. } if is_latest => Some(&**run),
                _ => None,
            }
        })
    }

    pub(super) fn next_record(&self, entry: Entry, usage: Usage) -> WorkflowRecord {
        WorkflowRecord { version: FormatVersion, sequence: self.records.len() as u64, usage, entry }
    }

    pub(super) fn of_entries(entries: impl IntoIterator<Item = Entry>) -> Self {
        let mut checkpoint = Self::default();
        for entry in entries {
            checkpoint.push(checkpoint.next_record(entry, Usage::default()));
        }
        checkpoint
    }

    pub(super) fn push(&mut self, record: WorkflowRecord) {
        self.records.push(record);
    }

    pub(super) fn run_id(&self) -> Option<Arc<str>> {
        let Entry::Started { id, .. } = &self.records.first()?.entry else { return None };
        Some(Arc::clone(id))
    }

    /// The prompt and the state that the run began with.
    pub(super) fn start<S: State>(&self, shape: &Shape) -> Result<(String, S), Error> {
        let Some(Entry::Started { workflow, outline, prompt, state, .. }) =
            self.records.first().map(|first| &first.entry)
        else {
            return Err(unusable("its run never started".to_owned()));
        };
        // Records name steps by position, which other wiring would misread.
        let current = shape.outline();
        if *outline != current {
            return Err(unusable(format!(
                "it was made by `{workflow}` with the steps {outline}, not {current}"
            )));
        }
        let state =
            state.value().map_err(|error| unusable(format!("its state does not fit: {error}")))?;
        Ok((prompt.clone(), state))
    }

    /// Has each step that goes on start its journal over with its state, decisions included. Only one
    /// process can write that.
    ///
    /// Gives the paths of the other steps, which still wait and have nothing new to save.
    pub(super) fn restart_journals(
        progress: &mut HashMap<String, Progress>,
        has_journal: bool,
    ) -> HashSet<String> {
        let mut still_waiting = HashSet::new();
        for (path, step) in progress {
            let Progress::Suspended(run) = step else { continue };
            if run.is_paused() && (!has_journal || run.is_saved()) {
                still_waiting.insert(path.clone());
            }
            run.leave_journal();
        }
        still_waiting
    }

    /// How far each step had come, by path.
    pub(super) fn progress(&self) -> HashMap<String, Progress> {
        let mut steps = HashMap::new();
        for record in &self.records {
            match &record.entry {
                Entry::Finished { path, result, .. } => {
                    steps.insert(path.clone(), Progress::Finished(result.clone()))
                }
                Entry::Suspended { path, run, .. } => {
                    steps.insert(path.clone(), Progress::Suspended(run.clone()))
                }
                Entry::Resumed { path } | Entry::Failed { path } | Entry::Advanced { path, .. } => {
                    steps.remove(path)
                }
                Entry::Started { .. } => None,
            };
        }
        steps
    }
}

pub(super) enum Progress {
    Finished(StepResult),
    Suspended(Box<RunState>),
}

pub(super) fn unusable(reason: String) -> Error {
    Error::new(ErrorKind::Storage, format!("the checkpoint cannot be used: {reason}"))
}

impl TryFrom<Vec<WorkflowRecord>> for Checkpoint {
    type Error = Error;

    fn try_from(records: Vec<WorkflowRecord>) -> Result<Self, Error> {
        Self::from_records(records)
    }
}

impl From<Checkpoint> for Vec<WorkflowRecord> {
    fn from(checkpoint: Checkpoint) -> Self {
        checkpoint.records
    }
}
