#![doc = include_str!("../README.md")]
//!
//! # Where to go next
//!
//! The [tutorial](guide::tutorial) goes from an empty crate to a tested, served agent, and the other
//! [guides](guide) each cover one job. [`#[agent]`](macro@agent) and [`#[tool]`](macro@tool) list
//! their keys, and [`Run`] has the options of a run. The reference manual is in the repository's
//! `docs` folder.

#![forbid(unsafe_code)]

#[doc(hidden)]
#[path = "macro_support/mod.rs"]
pub mod __private;
mod agent;
#[cfg(feature = "chat")]
pub mod chat;
mod context;
mod decode;
pub mod embedding;
mod error;
// Their examples are tested from outside, with the other crates that they use.
#[cfg(all(doc, not(doctest)))]
pub mod guide;
pub mod history;
mod hook;
mod id;
mod layers;
mod message;
pub mod model;
mod output;
pub mod preview;
pub mod providers;
pub mod run;
mod schema;
pub mod testing;
mod text;
mod tool;
mod usage;
mod walk;
pub mod workflow;

#[doc(inline)]
pub use __private::Provides;
pub use agent::{
    Agent, AgentBuilder, Batch, BatchItem, BatchProgress, Event, InnerEvent, Inputs, NoDeps,
    NoOutput, Run, RunOutcome, RunResult, RunStream, Steering,
};
pub use context::{Dep, IntoDeps, RunContext};
pub use error::{Error, ErrorKind};
pub use hook::Hook;
pub use message::{
    Citation, Content, HostedStage, HostedStep, HostedTool, Link, Media, Message, Part, Prompt,
    ToolCall, ToolOutput, ToolResult,
};
#[doc(inline)]
pub use model::{AnyModel, Model};
pub use output::OutputMode;
#[doc(inline)]
pub use preview::Preview;
#[doc(inline)]
pub use run::RunState;
pub use text::printable;
pub use tool::{IntoToolOutput, IntoToolset, ModelRetry, Tool, ToolError, Toolset};
pub use typed_agent_macros::{Preview, Provides, agent, step, tool, toolset, workflow};
pub use usage::{Budget, Limits, Usage};

/// No lock here guards an invariant that a panic could break, so poisoning is ignored.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
