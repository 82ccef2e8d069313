//! An application's own records, kept beside its conversations.

use serde_json::Value;

use crate::StoreError;
use crate::database::Database;
use crate::log::{Kind, Log};

/// A list of JSON values that only grows, such as a conversation's titles or ratings. If another
/// writer has added to it since it was loaded, writing is a [`StoreError::Conflict`].
pub struct Notes {
    log: Log,
    values: Vec<Value>,
}

impl Notes {
    pub(crate) async fn load(database: &Database, id: &str) -> Result<Self, StoreError> {
        let (log, values) = Log::load(database, Kind::Notes, id).await?;
        Ok(Self { log, values })
    }

    /// The values, oldest first.
    pub fn values(&self) -> &[Value] {
        &self.values
    }

    /// Stores these values together, after the others.
    pub async fn append(&mut self, values: Vec<Value>) -> Result<(), StoreError> {
        if !values.is_empty() {
            self.log.append(&values).await?;
            self.values.extend(values);
        }
        Ok(())
    }
}

impl std::fmt::Debug for Notes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Notes").field(&self.log.id()).finish()
    }
}
