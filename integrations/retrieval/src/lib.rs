//! Lets an agent search documents, and holds it to citing only what it found.
//!
//! A [`DocumentIndex`] splits [`Document`]s into passages, and finds them by keyword and by
//! meaning. [`Search`] makes it, or any other [`Index`], an agent's tool. [`cites_only_retrieved`]
//! is the validator for the agent's answer.
//!
//! ```no_run
//! use typed_agent::Agent;
//! use typed_agent_retrieval::{Document, DocumentIndex, Search};
//!
//! # async fn ask(embedder: typed_agent::embedding::AnyEmbedder) -> anyhow::Result<()> {
//! let index = DocumentIndex::sqlite("handbook.db", embedder).await?;
//! index.sync(Document::read_folder("handbook")?).await?;
//!
//! let agent: Agent = Agent::builder().model("ollama:qwen2.5").tool(Search::new(index)).build()?;
//! println!("{}", agent.run("How many days of leave do I get?").await?.output);
//! # Ok(())
//! # }
//! ```
//!
//! The `postgres` feature adds `DocumentIndex::postgres`.

mod citations;
mod document;
mod document_index;
mod index;
mod passage;
mod ranking;
mod search;
mod storage;
mod update;

pub use citations::{Cites, cites_only_retrieved};
pub use document::Document;
pub use document_index::DocumentIndex;
pub use index::{Hit, Index};
pub use search::Search;
pub use update::Changes;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/retrieval.md")]
struct Manual;
