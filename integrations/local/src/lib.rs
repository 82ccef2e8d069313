//! Runs a small open language model inside the process, with no key and no server.
//!
//! ```no_run
//! use typed_agent::agent;
//! use typed_agent_local::LocalModel;
//!
//! #[agent(instructions = "Answer in one sentence.")]
//! struct Assistant;
//!
//! # async fn ask() -> anyhow::Result<()> {
//! let model = LocalModel::from_hub("ibm-granite/granite-4.0-350m").await?;
//! let agent = Assistant::builder().model(model).build()?;
//! println!("{}", agent.run("What is a borrow checker?").await?.output);
//! # Ok(())
//! # }
//! ```

mod conversation;
mod embedder;
mod engine;
mod error;
mod grammar;
mod guide;
mod hub;
mod load;
mod model;
mod network;
mod passes;
mod prefix_cache;
mod progress;
mod sampler;
mod second_look;
#[cfg(test)]
mod tests;
mod text;
mod threads;
mod worker;

pub use embedder::LocalEmbedder;
pub use error::LoadError;
pub use model::LocalModel;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/local-model.md")]
struct Manual;
