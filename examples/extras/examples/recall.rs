//! Measures how often search finds the answer:
//! `cargo run --release --example recall -- FOLDER questions.csv`
//!
//! A case's `input` is a question, and its `expected` is a phrase from the passage that answers it.

use std::time::Instant;

use anyhow::{bail, ensure};
use typed_agent_evals::{Case, Eval};
use typed_agent_local::LocalEmbedder;
use typed_agent_retrieval::{Document, DocumentIndex, Hit, Index};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let [_, folder, questions] = &Vec::from_iter(std::env::args())[..] else {
        bail!("give a folder of documents and a file of questions");
    };
    let documents = Document::read_folder(folder)?;
    let cases = Case::<String, String>::read(questions)?;
    for Case { expected, .. } in &cases {
        ensure!(
            documents.iter().any(|document| document.text.contains(expected)),
            "no document says {expected:?}"
        );
    }

    let embedder = LocalEmbedder::from_hub("sentence-transformers/all-MiniLM-L6-v2").await?;
    let scratch = tempfile::tempdir()?;
    let index = DocumentIndex::sqlite(scratch.path().join("index.db"), embedder).await?;
    let started = Instant::now();
    let passages = index.sync(documents).await?.embedded;
    eprintln!("Indexed {passages} passages in {:.1?}", started.elapsed());

    let mut eval = Eval::<String, Vec<Hit>, String>::new(cases).concurrency(1);
    for top in [10, 5, 3, 1] {
        eval = eval.check(format!("in the top {top}"), move |trial| {
            trial.output.iter().take(top).any(|hit| hit.text.contains(trial.expected))
        });
    }
    println!("{}", eval.run_fn("recall", |question, _| index.search(question, 10)).await?);
    Ok(())
}
