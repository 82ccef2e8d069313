//! An index in PostgreSQL: its text search for keywords, and pgvector for distances.

use std::collections::HashMap;

use futures_util::TryFutureExt;
use sqlx::{
    AssertSqlSafe, PgConnection, PgPool, PgTransaction, Result, query, query_as, query_scalar,
};

use super::{Entry, Pending, Storage, VectorKind, failure};
use crate::Hit;
use crate::passage::Digest;

/// pgvector cannot index longer vectors. They are searched by reading them all.
const MOST_INDEXED_DIMENSIONS: usize = 2000;

pub(crate) struct Postgres(pub PgPool);

impl Postgres {
    /// Writers of one index take turns, so that two cannot create it or add one document at once.
    /// Searches go on.
    async fn begin_writing(&self) -> Result<PgTransaction<'static>> {
        let mut transaction = self.0.begin().await?;
        let lock = "SELECT pg_advisory_xact_lock(hashtext('typed-agent-retrieval'), hashtext(current_schema()))";
        query(lock).execute(&mut *transaction).await?;
        Ok(transaction)
    }
}

impl Storage for Postgres {
    fn vector_kind(&self) -> Pending<'_, Option<VectorKind>> {
        pending(async {
            let mut connection = self.0.acquire().await?;
            if !is_created(&mut connection).await? {
                return Ok(None);
            }
            let select = query_as("SELECT embedder, dimensions FROM retrieval_settings");
            let (embedder, dimensions): (String, i32) = select.fetch_one(&mut *connection).await?;
            Ok(Some(VectorKind { embedder, dimensions: dimensions as usize }))
        })
    }

    fn create(&self, kind: VectorKind) -> Pending<'_, ()> {
        pending(async move {
            let mut transaction = self.begin_writing().await?;
            if is_created(&mut transaction).await? {
                return Ok(());
            }
            let mut schema =
                include_str!("postgres.sql").replace("{dimensions}", &kind.dimensions.to_string());
            if kind.dimensions <= MOST_INDEXED_DIMENSIONS {
                schema +=
                    "CREATE INDEX ON retrieval_passages USING hnsw (embedding vector_cosine_ops);";
            }
            sqlx::raw_sql(AssertSqlSafe(schema)).execute(&mut *transaction).await?;
            let insert = query("INSERT INTO retrieval_settings VALUES ($1, $2)");
            insert
                .bind(kind.embedder)
                .bind(kind.dimensions as i32)
                .execute(&mut *transaction)
                .await?;
            transaction.commit().await
        })
    }

    fn sources(&self) -> Pending<'_, Vec<String>> {
        pending(query_scalar("SELECT source FROM retrieval_documents").fetch_all(&self.0))
    }

    fn digests(&self, sources: Vec<String>) -> Pending<'_, HashMap<String, Digest>> {
        let select =
            query_as("SELECT source, digest FROM retrieval_documents WHERE source = ANY($1)");
        pending(select.bind(sources).fetch_all(&self.0).map_ok(HashMap::from_iter))
    }

    fn vectors(&self, digests: Vec<Digest>) -> Pending<'_, HashMap<Digest, Vec<f32>>> {
        let sql = "SELECT DISTINCT ON (digest) digest, embedding::real[] FROM retrieval_passages WHERE digest = ANY($1)";
        pending(query_as(sql).bind(digests).fetch_all(&self.0).map_ok(HashMap::from_iter))
    }

    fn write(&self, entries: Vec<Entry>) -> Pending<'_, ()> {
        pending(async move {
            let mut transaction = self.begin_writing().await?;
            delete(&mut transaction, entries.iter().map(|entry| entry.source.clone()).collect())
                .await?;
            for entry in &entries {
                insert(&mut transaction, entry).await?;
            }
            transaction.commit().await
        })
    }

    fn remove(&self, sources: Vec<String>) -> Pending<'_, usize> {
        pending(async {
            let mut transaction = self.begin_writing().await?;
            let removed = delete(&mut transaction, sources).await?;
            transaction.commit().await.map(|()| removed)
        })
    }

    fn matching(&self, phrases: String, limit: usize) -> Pending<'_, Vec<Hit>> {
        let sql = "SELECT source, section, text FROM retrieval_passages, websearch_to_tsquery('english', $1) AS wanted \
            WHERE words @@ wanted ORDER BY ts_rank(words, wanted) DESC, id LIMIT $2";
        pending(query_as(sql).bind(phrases).bind(limit as i64).fetch_all(&self.0).map_ok(hits))
    }

    fn nearest(&self, vector: Vec<f32>, limit: usize) -> Pending<'_, Vec<Hit>> {
        pending(async move {
            let mut transaction = self.0.begin().await?;
            // The index gives no more rows than this, and finds better ones with room to spare.
            let breadth = (limit * 2).min(1000).to_string();
            query("SELECT set_config('hnsw.ef_search', $1, true)")
                .bind(breadth)
                .execute(&mut *transaction)
                .await?;
            let sql = "SELECT source, section, text FROM retrieval_passages ORDER BY embedding <=> $1::vector LIMIT $2";
            let rows =
                query_as(sql).bind(vector).bind(limit as i64).fetch_all(&mut *transaction).await?;
            transaction.commit().await.map(|()| hits(rows))
        })
    }
}

fn pending<'a, T>(work: impl Future<Output = Result<T>> + Send + 'a) -> Pending<'a, T> {
    Box::pin(work.map_err(failure))
}

/// An index further along the search path is another index.
async fn is_created(connection: &mut PgConnection) -> Result<bool> {
    let sql = "SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = current_schema() AND tablename = $1)";
    query_scalar(sql).bind("retrieval_settings").fetch_one(connection).await
}

async fn insert(connection: &mut PgConnection, entry: &Entry) -> Result<()> {
    let document = query("INSERT INTO retrieval_documents VALUES ($1, $2)");
    document.bind(&entry.source).bind(entry.digest).execute(&mut *connection).await?;
    for passage in &entry.passages {
        query("INSERT INTO retrieval_passages (source, section, text, digest, embedding) VALUES ($1, $2, $3, $4, $5)")
            .bind(&entry.source)
            .bind(&passage.section)
            .bind(&passage.text)
            .bind(passage.digest)
            .bind(&passage.vector)
            .execute(&mut *connection)
            .await?;
    }
    Ok(())
}

async fn delete(connection: &mut PgConnection, sources: Vec<String>) -> Result<usize> {
    let delete = query("DELETE FROM retrieval_documents WHERE source = ANY($1)").bind(sources);
    Ok(delete.execute(connection).await?.rows_affected() as usize)
}

fn hits(rows: Vec<(String, String, String)>) -> Vec<Hit> {
    rows.into_iter().map(|(source, section, text)| Hit { source, section, text }).collect()
}
