//! Runs an agent or a `#[workflow]` on Temporal, so that any worker can go on where another died.
//!
//! Workers hold the agents, their deps and their keys: see [`Agents`]. Other programs start runs,
//! decide on their calls and get their results with an [`AgentClient`].

mod activities;
mod agents;
mod client;
mod failure;
mod performer;
mod protocol;
mod replica;
mod request;
mod workflow;

pub use agents::Agents;
pub use client::{AgentClient, RunHandle};
pub use protocol::TemporalResult;
pub use request::RunRequest;
pub use {temporalio_client, temporalio_sdk};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/temporal.md")]
struct Manual;
