//! Answers from a folder of Markdown, with its source:
//! `cargo run --release --example rag -- "question" FOLDER`
//!
//! The index is kept, so a second question embeds only what has changed in the folder.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use typed_agent::{agent, printable};
use typed_agent_examples::{model, prompt, watch};
use typed_agent_local::LocalEmbedder;
use typed_agent_retrieval::{Cites, Document, DocumentIndex, Search, cites_only_retrieved};

const HANDBOOK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/data/handbook");
const INDEXES: &str = "target/rag";

#[derive(Deserialize, JsonSchema)]
struct Answer {
    /// The answer, in a sentence or two.
    answer: String,
    // Asked for a list, a small model cites every hit.
    /// The `source` of the passage that the answer is taken from.
    source: String,
}

impl Cites for Answer {
    fn citations(&self) -> impl IntoIterator<Item = impl AsRef<str>> {
        [&self.source]
    }
}

#[agent(
    output = Answer,
    validators = [cites_only_retrieved],
    temperature = 0.0,
    instructions = "Search the documents for the user's question. Answer only from the passages that you find. \
        If they do not hold the answer, say that you do not know.",
)]
struct Librarian;

/// Each folder has an index of its own, and the folder itself is only read.
fn index_file(folder: &Path) -> std::io::Result<PathBuf> {
    std::fs::create_dir_all(INDEXES)?;
    let id = BuildHasherDefault::<DefaultHasher>::new().hash_one(folder.canonicalize()?);
    Ok(format!("{INDEXES}/{id:x}.db").into())
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let folder = PathBuf::from(std::env::args_os().nth(2).unwrap_or(HANDBOOK.into()));
    let documents = Document::read_folder(&folder)?;
    let embedder = LocalEmbedder::from_hub("sentence-transformers/all-MiniLM-L6-v2").await?;
    let index = DocumentIndex::sqlite(index_file(&folder)?, embedder).await?;
    eprintln!("Indexing {} documents", documents.len());
    eprintln!("Embedded {} new passages", index.sync(documents).await?.embedded);

    let search = Search::new(index).limit(3);
    let agent = Librarian::builder()
        .model(model().await?)
        .tool(search)
        .require_tool("search_documents")
        .build()?;
    let run = watch(agent.run(prompt("How much vacation do I get?"))).await?;

    println!("{}", printable(&run.output.answer));
    println!("Source: {}", printable(&run.output.source));
    Ok(())
}
