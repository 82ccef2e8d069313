//! The ready index.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use typed_agent::embedding::{AnyEmbedder, Purpose};
use typed_agent::{Error, ErrorKind};

use crate::storage::{Sqlite, Storage, VectorKind};
use crate::{Hit, Index, ranking};

const LONGEST_QUERY: usize = 2000;
const MOST_HITS: usize = 1000;
/// How many passages each of the two searches puts forward, at least.
const CANDIDATES: usize = 50;

/// Documents in a database, found by keyword and by meaning together. Clones are the same index.
#[derive(Clone)]
pub struct DocumentIndex {
    pub(crate) storage: Arc<dyn Storage>,
    embedder: AnyEmbedder,
    dimensions: usize,
}

impl DocumentIndex {
    /// Opens the index in a SQLite file, or makes it. It must be opened with the embedder that it
    /// was made with.
    pub async fn sqlite(
        path: impl AsRef<Path>,
        embedder: impl Into<AnyEmbedder>,
    ) -> Result<Self, Error> {
        Self::open(Sqlite::open(path.as_ref()).await?, embedder.into()).await
    }

    /// Opens the index in the current schema of a PostgreSQL database that has pgvector, or makes
    /// it.
    #[cfg(feature = "postgres")]
    pub async fn postgres(
        pool: sqlx::PgPool,
        embedder: impl Into<AnyEmbedder>,
    ) -> Result<Self, Error> {
        Self::open(crate::storage::Postgres(pool), embedder.into()).await
    }

    async fn open(storage: impl Storage + 'static, embedder: AnyEmbedder) -> Result<Self, Error> {
        if storage.vector_kind().await?.is_none() {
            // Only a vector tells how long an embedder's vectors are.
            let sample = embedder.embed(&["sample".into()], Purpose::Document).await?;
            storage
                .create(VectorKind {
                    embedder: embedder.name().into(),
                    dimensions: sample[0].len(),
                })
                .await?;
        }
        // Another process may have made it first.
        match storage.vector_kind().await? {
            Some(kind) if kind.embedder == embedder.name() => {
                Ok(Self { storage: Arc::new(storage), embedder, dimensions: kind.dimensions })
            }
            kind => {
                let maker = kind.map(|kind| kind.embedder).unwrap_or_default();
                let name = embedder.name();
                let message =
                    format!("this index was made with {maker}; give {name} an index of its own");
                Err(Error::new(ErrorKind::Config, message))
            }
        }
    }

    pub(crate) async fn embed(
        &self,
        texts: &[String],
        purpose: Purpose,
    ) -> Result<Vec<Vec<f32>>, Error> {
        let vectors = self.embedder.embed(texts, purpose).await?;
        if let Some(length) =
            vectors.first().map(Vec::len).filter(|length| *length != self.dimensions)
        {
            let (name, stored) = (self.embedder.name(), self.dimensions);
            let message = format!(
                "{name} gives vectors of {length} numbers, but this index holds ones of {stored}"
            );
            return Err(Error::new(ErrorKind::Config, message));
        }
        Ok(vectors)
    }
}

impl Index for DocumentIndex {
    async fn search(&self, query: &str, limit: usize) -> Result<Vec<Hit>, Error> {
        if query.len() > LONGEST_QUERY {
            let message =
                format!("the query is longer than the limit of {LONGEST_QUERY} bytes; shorten it");
            return Err(Error::new(ErrorKind::TooLarge, message));
        }
        if limit > MOST_HITS {
            return Err(Error::new(
                ErrorKind::Config,
                format!("a search's `limit` is at most {MOST_HITS}"),
            ));
        }
        // Each word is put in quotes, where nothing but a quote has a meaning to either database.
        let words = query.split(|c: char| c.is_whitespace() || c.is_control() || c == '"');
        let phrases: Vec<_> =
            words.filter(|word| !word.is_empty()).map(|word| format!("\"{word}\"")).collect();
        if phrases.is_empty() {
            return Ok(Vec::new());
        }

        let candidates = limit.max(CANDIDATES);
        let by_meaning = async {
            let vector = self.embed(&[query.to_owned()], Purpose::Query).await?.remove(0);
            self.storage.nearest(vector, candidates).await
        };
        let by_keyword = self.storage.matching(phrases.join(" OR "), candidates);
        let rankings = futures_util::future::try_join(by_keyword, by_meaning).await?;
        Ok(ranking::fuse(&<[_; 2]>::from(rankings), limit))
    }
}

impl fmt::Debug for DocumentIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DocumentIndex")
            .field("embedder", &self.embedder.name())
            .finish_non_exhaustive()
    }
}
