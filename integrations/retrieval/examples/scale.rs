//! Times indexing and search: `cargo run --release -p typed-agent-retrieval --example scale --
//! 10000`
//!
//! The text is generated and the embedder is a stand-in, so the figures are those of the index
//! alone. With the `postgres` feature, a second argument is the URL of a database that has no index
//! yet.

use std::time::Instant;

use anyhow::Context;
use typed_agent::Error;
use typed_agent::embedding::{Embedder, Purpose};
use typed_agent_retrieval::{Document, DocumentIndex, Index};

const DIMENSIONS: usize = 384;
const VOCABULARY: f64 = 50_000.0;
const PASSAGES_IN_A_DOCUMENT: usize = 10;
const WORDS_IN_A_PASSAGE: usize = 100;
const WORDS_IN_A_QUERY: usize = 8;
const SEARCHES: usize = 21;

struct Noise;

impl Embedder for Noise {
    fn name(&self) -> &str {
        "test:noise"
    }

    async fn embed(&self, texts: &[String], _: Purpose) -> Result<Vec<Vec<f32>>, Error> {
        Ok(texts.iter().map(|_| (0..DIMENSIONS).map(|_| fastrand::f32() - 0.5).collect()).collect())
    }
}

/// As in real text, a few words are in nearly every passage and most are rare.
fn words(count: usize) -> String {
    (0..count).map(|_| format!("w{} ", VOCABULARY.powf(fastrand::f64()) as u32)).collect()
}

fn document(number: usize) -> Document {
    let sections = (0..PASSAGES_IN_A_DOCUMENT)
        .map(|_| format!("# {}\n{}\n", words(3), words(WORDS_IN_A_PASSAGE)));
    Document::new(format!("{number}.md"), sections.collect::<String>())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    fastrand::seed(1);
    let passages: usize =
        std::env::args().nth(1).context("give the number of passages")?.parse()?;
    let documents: Vec<_> = (0..passages / PASSAGES_IN_A_DOCUMENT).map(document).collect();
    let folder = tempfile::tempdir()?;
    let index = match std::env::args().nth(2) {
        #[cfg(feature = "postgres")]
        Some(url) => DocumentIndex::postgres(sqlx::PgPool::connect(&url).await?, Noise).await?,
        #[cfg(not(feature = "postgres"))]
        Some(_) => anyhow::bail!("a URL needs `--features postgres`"),
        None => DocumentIndex::sqlite(folder.path().join("index.db"), Noise).await?,
    };

    for step in ["Indexing", "The same documents again"] {
        let started = Instant::now();
        let changes = index.insert(documents.clone()).await?;
        println!("{step}: {:.2?}, {} passages embedded", started.elapsed(), changes.embedded);
    }
    let mut times = Vec::new();
    for _ in 0..SEARCHES {
        let started = Instant::now();
        index.search(&words(WORDS_IN_A_QUERY), 5).await?;
        times.push(started.elapsed());
    }
    times.sort();
    println!("Search: median {:.1?}, longest {:.1?}", times[SEARCHES / 2], times[SEARCHES - 1]);
    if let Ok(file) = folder.path().join("index.db").metadata() {
        println!("File: {} MB", file.len() / 1_000_000);
    }
    Ok(())
}
