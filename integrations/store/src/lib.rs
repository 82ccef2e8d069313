//! Keeps conversations, runs and workflows in SQLite or PostgreSQL, so that they outlive their
//! process.
//!
//! ```no_run
//! use typed_agent::Agent;
//! use typed_agent_store::Store;
//!
//! # async fn chat(agent: Agent) -> anyhow::Result<()> {
//! let store = Store::sqlite("agent.db").await?;
//! store.conversation("ada").await?.start(agent.run("My name is Ada."))?.await?;
//! let reply = store.conversation("ada").await?.start(agent.run("What is my name?"))?.await?;
//! # Ok(())
//! # }
//! ```
//!
//! The `sqlite` feature is on by default, and `postgres` adds `Store::postgres`.

#[cfg(not(any(feature = "sqlite", feature = "postgres")))]
compile_error!("typed-agent-store needs its `sqlite` or its `postgres` feature");

mod background;
mod conversation;
mod database;
mod error;
mod journal;
mod log;
mod notes;
mod replay;
mod store;
mod workflow;

pub use conversation::Conversation;
pub use error::StoreError;
pub use notes::Notes;
pub use store::{Listing, Store};
pub use workflow::StoredWorkflow;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/durability.md")]
struct Manual;
