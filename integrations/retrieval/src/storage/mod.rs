//! What an index asks of its database.

#[cfg(feature = "postgres")]
mod postgres;
mod sqlite;

use std::collections::HashMap;

use futures_util::future::BoxFuture;
#[cfg(feature = "postgres")]
pub(crate) use postgres::Postgres;
pub(crate) use sqlite::Sqlite;
use typed_agent::{Error, ErrorKind};

use crate::Hit;
use crate::passage::{Digest, Passage};

type Pending<'a, T> = BoxFuture<'a, Result<T, Error>>;

/// What made an index's vectors.
pub(crate) struct VectorKind {
    pub embedder: String,
    pub dimensions: usize,
}

/// A document as it is stored.
pub(crate) struct Entry {
    pub source: String,
    pub digest: Digest,
    pub passages: Vec<Passage>,
}

/// Each method that writes is one transaction.
pub(crate) trait Storage: Send + Sync {
    /// `None` until the index has been created.
    fn vector_kind(&self) -> Pending<'_, Option<VectorKind>>;
    /// Does nothing if it has been created meanwhile.
    fn create(&self, kind: VectorKind) -> Pending<'_, ()>;

    fn sources(&self) -> Pending<'_, Vec<String>>;
    /// The digests of those of these documents that are stored.
    fn digests(&self, sources: Vec<String>) -> Pending<'_, HashMap<String, Digest>>;
    /// The vectors of those of these passages that are stored, in any document.
    fn vectors(&self, digests: Vec<Digest>) -> Pending<'_, HashMap<Digest, Vec<f32>>>;

    fn write(&self, entries: Vec<Entry>) -> Pending<'_, ()>;
    /// Returns how many of them there were.
    fn remove(&self, sources: Vec<String>) -> Pending<'_, usize>;

    /// `phrases` has the form `"one" OR "another"`.
    fn matching(&self, phrases: String, limit: usize) -> Pending<'_, Vec<Hit>>;
    fn nearest(&self, vector: Vec<f32>, limit: usize) -> Pending<'_, Vec<Hit>>;
}

fn failure(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::new(ErrorKind::Storage, format!("the index failed: {error}")).with_source(error)
}

/// Runs blocking work where it stalls no agent.
pub(crate) async fn off_runtime<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.map_err(failure)?
}
