//! Saves a run as it goes. A journal's records are counted here alone.

use futures_util::future::BoxFuture;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Record, RunState};
use crate::Error;

/// Saves a run as it goes. The run waits for each record to be saved before it acts on it.
pub trait Journal: Send + Sync + 'static {
    /// Saves the run's record number `sequence`, counted from 0.
    ///
    /// It must fail if that number is taken: this is what keeps two processes from both running an
    /// approved call.
    fn append<'a>(&'a self, sequence: u64, record: &'a Record) -> BoxFuture<'a, Result<(), Error>>;

    /// Hears that the run was cancelled or dropped, and so will save nothing more. It must not
    /// block.
    fn stopped(&self) {}
}

/// The version of the stored format. One serves runs, checkpoints and stores.
///
/// It serialises as [`Self::CURRENT`], and reads that and every earlier one. Format 2 only adds to
/// format 1: each new field has a default that means what its absence meant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FormatVersion;

impl FormatVersion {
    /// The version that this release writes.
    pub const CURRENT: u32 = 2;
}

impl Serialize for FormatVersion {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u32(Self::CURRENT)
    }
}

impl<'de> Deserialize<'de> for FormatVersion {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match u32::deserialize(deserializer)? {
            1..=Self::CURRENT => Ok(Self),
            other => Err(D::Error::custom(format!(
                "stored in format {other}, but this release reads up to format {}; upgrade typed-agent",
                Self::CURRENT
            ))),
        }
    }
}

impl RunState {
    /// Saves what a journal has not seen: the run as it stands, or else the decisions since it
    /// stopped.
    pub(crate) async fn catch_up(&mut self, journal: Option<&dyn Journal>) -> Result<(), Error> {
        if let (Some(journal), 0) = (journal, self.sequence) {
            journal.append(0, &Record::Began(Box::new(self.clone()))).await?;
            self.begin_journal();
        }
        while let Some(record) = self.unsaved.front() {
            if let Some(journal) = journal {
                journal.append(self.sequence, record).await?;
            }
            self.unsaved.pop_front();
            self.count_record();
        }
        Ok(())
    }

    /// Saves a record, then applies it.
    pub(crate) async fn commit(
        &mut self,
        record: Record,
        journal: Option<&dyn Journal>,
    ) -> Result<(), Error> {
        if let Some(journal) = journal {
            journal.append(self.sequence, &record).await?;
        }
        self.apply(record)
    }

    /// Applies a record now, and keeps it for the run's journal until the run resumes.
    pub(crate) fn apply_unsaved(&mut self, record: Record) -> Result<(), Error> {
        self.fold(record.clone())?;
        self.unsaved.extend((self.sequence > 0).then_some(record));
        Ok(())
    }

    /// Whether a journal has all of the run, its decisions too.
    pub(crate) fn is_saved(&self) -> bool {
        self.sequence > 0 && self.unsaved.is_empty()
    }

    /// Has the run's next journal start from the run as it stands.
    pub(crate) fn leave_journal(&mut self) {
        self.sequence = 0;
        self.unsaved.clear();
    }

    pub(super) fn begin_journal(&mut self) {
        self.sequence = 1;
    }

    pub(super) fn count_record(&mut self) {
        self.sequence += u64::from(self.sequence > 0);
    }
}
