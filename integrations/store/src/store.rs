//! The entry point.

use std::time::SystemTime;

use crate::database::Database;
use crate::log::{self, Kind};
use crate::replay::Recent;
use crate::{Conversation, Notes, StoreError, StoredWorkflow, background};

/// A database of conversations and workflows. Clones share its connections, and any number of
/// processes may open it.
#[derive(Clone)]
pub struct Store {
    database: Database,
    recent: Recent,
}

/// A conversation or a workflow in a list.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Listing {
    /// The id that it was given.
    pub id: String,
    /// When its first record was written, by the writer's clock.
    pub created: SystemTime,
    /// When its last record was written.
    pub updated: SystemTime,
}

impl Store {
    fn on(database: Database) -> Self {
        Self { database, recent: Recent::default() }
    }

    /// Opens a SQLite file and migrates it. A missing file is created, on Unix for its owner alone.
    #[cfg(feature = "sqlite")]
    pub async fn sqlite(path: impl AsRef<std::path::Path>) -> Result<Self, StoreError> {
        background::run(Database::sqlite(path.as_ref().to_owned())).await.map(Self::on)
    }

    /// Connects to a `postgres://` URL, and creates or migrates the tables named `typed_agent_*`.
    ///
    /// A server beyond loopback must use TLS with a valid certificate for its name, unless the URL
    /// has an `sslmode`.
    #[cfg(feature = "postgres")]
    pub async fn postgres(url: &str) -> Result<Self, StoreError> {
        background::run(Database::postgres(url.to_owned())).await.map(Self::on)
    }

    /// Loads a conversation. An unknown id gives an empty one, which is stored once a run starts in
    /// it.
    pub async fn conversation(&self, id: &str) -> Result<Conversation, StoreError> {
        let (log, replayed) = self.recent.load(&self.database, id).await?;
        Ok(Conversation::new(log, replayed))
    }

    /// At most `limit` conversations, in the order of their ids. Give a page's last id as `after`
    /// to get the next.
    pub async fn conversations(
        &self,
        after: Option<&str>,
        limit: u32,
    ) -> Result<Vec<Listing>, StoreError> {
        log::list(&self.database, Kind::Conversation, after, limit).await
    }

    /// Deletes a conversation, and says whether it existed. A run under way in it ends with a
    /// conflict.
    pub async fn delete_conversation(&self, id: &str) -> Result<bool, StoreError> {
        self.recent.forget(id);
        log::delete(&self.database, Kind::Conversation, id).await
    }

    /// Loads the run of a workflow. An unknown id gives an empty one.
    pub async fn workflow(&self, id: &str) -> Result<StoredWorkflow, StoreError> {
        StoredWorkflow::load(&self.database, id).await
    }

    /// Like [`conversations`](Self::conversations), for runs of workflows.
    pub async fn workflows(
        &self,
        after: Option<&str>,
        limit: u32,
    ) -> Result<Vec<Listing>, StoreError> {
        log::list(&self.database, Kind::Workflow, after, limit).await
    }

    /// Like [`delete_conversation`](Self::delete_conversation), for the run of a workflow.
    pub async fn delete_workflow(&self, id: &str) -> Result<bool, StoreError> {
        log::delete(&self.database, Kind::Workflow, id).await
    }

    /// Loads the application's own notes. Their ids are apart from those of conversations.
    pub async fn notes(&self, id: &str) -> Result<Notes, StoreError> {
        Notes::load(&self.database, id).await
    }

    /// Deletes the notes under an id, and says whether there were any.
    pub async fn delete_notes(&self, id: &str) -> Result<bool, StoreError> {
        log::delete(&self.database, Kind::Notes, id).await
    }
}

// The pool's own form would show the password.
impl std::fmt::Debug for Store {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Store").finish_non_exhaustive()
    }
}
