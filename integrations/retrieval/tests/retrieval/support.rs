use std::sync::{Arc, Mutex};

use tempfile::TempDir;
use typed_agent::embedding::{AnyEmbedder, Embedder, Purpose};
use typed_agent::{Error, ErrorKind};
use typed_agent_retrieval::{Document, DocumentIndex, Index};

/// Knows two topics by their words, fails on `poison`, and remembers the passages that it was
/// given.
#[derive(Clone, Default)]
pub struct Topics(Arc<Mutex<Vec<String>>>);

impl Topics {
    pub fn take_embedded(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

impl Embedder for Topics {
    fn name(&self) -> &str {
        "test:topics"
    }

    async fn embed(&self, texts: &[String], purpose: Purpose) -> Result<Vec<Vec<f32>>, Error> {
        if texts.iter().any(|text| text.contains("poison")) {
            return Err(Error::new(ErrorKind::Connection, "the embedder is down"));
        }
        if purpose == Purpose::Document {
            self.0.lock().unwrap().extend_from_slice(texts);
        }
        let vector = |text: &String| {
            let is_about =
                |words: [&str; 2]| f32::from(words.iter().any(|word| text.contains(word)));
            vec![is_about(["holiday", "vacation"]), is_about(["laptop", "computer"]), 0.1]
        };
        Ok(texts.iter().map(vector).collect())
    }
}

/// Where one test keeps its index.
pub enum Place {
    Sqlite(TempDir),
    #[cfg(feature = "postgres")]
    Postgres(sqlx::PgPool),
}

impl Place {
    pub fn sqlite() -> Self {
        Self::Sqlite(tempfile::tempdir().unwrap())
    }

    #[cfg(feature = "postgres")]
    pub async fn postgres() -> Self {
        use sqlx::{AssertSqlSafe, PgPool, postgres::PgConnectOptions};

        let options: PgConnectOptions =
            std::env::var("TEST_POSTGRES_URL").unwrap().parse().unwrap();
        let database = format!("test_{}", fastrand::u64(..));
        let server = PgPool::connect_with(options.clone()).await.unwrap();
        sqlx::raw_sql(AssertSqlSafe(format!("CREATE DATABASE {database}")))
            .execute(&server)
            .await
            .unwrap();
        Self::Postgres(PgPool::connect_with(options.database(&database)).await.unwrap())
    }

    pub async fn open(&self, embedder: impl Into<AnyEmbedder>) -> Result<DocumentIndex, Error> {
        match self {
            Self::Sqlite(folder) => {
                DocumentIndex::sqlite(folder.path().join("index.db"), embedder).await
            }
            #[cfg(feature = "postgres")]
            Self::Postgres(pool) => DocumentIndex::postgres(pool.clone(), embedder).await,
        }
    }

    pub async fn with_handbook(&self, embedder: &Topics) -> DocumentIndex {
        let index = self.open(embedder.clone()).await.unwrap();
        index.sync(handbook()).await.unwrap();
        embedder.take_embedded();
        index
    }
}

pub fn handbook() -> Vec<Document> {
    vec![
        Document::new(
            "leave.md",
            "# Leave\n\n## Summer\n\nYou get 30 days of holiday.\n\n## Illness\n\nCall by nine.",
        ),
        Document::new("it/kit.md", "Your laptop is replaced every third year."),
        Document::new("codes.txt", "The error XK-42 means that printers jammed."),
    ]
}

/// The sources of the hits, the best first.
pub async fn sources(index: &DocumentIndex, query: &str, limit: usize) -> Vec<String> {
    index.search(query, limit).await.unwrap().into_iter().map(|hit| hit.source).collect()
}
