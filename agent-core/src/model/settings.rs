//! How a model generates.

use serde_json::{Map, Value};

use crate::HostedTool;

/// How a model generates. What is unset is not sent, so the provider's default holds.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// Sampling temperature.
    pub temperature: Option<f64>,
    /// Nucleus sampling.
    pub top_p: Option<f64>,
    /// The most tokens of one reply, reasoning included.
    pub max_tokens: Option<u32>,
    /// A sampling seed, where the provider takes one.
    pub seed: Option<u64>,
    /// Texts that end the reply.
    pub stop: Vec<String>,
    /// How much the model reasons.
    pub thinking: Option<Thinking>,
    /// Whether one turn may hold several calls, where the provider takes that.
    pub parallel_tool_calls: Option<bool>,
    /// The tools that the provider may run itself.
    pub hosted_tools: Vec<HostedTool>,
    /// Any other fields of the request body. Objects are merged, and `null` removes a field.
    /// `tools` adds hosted tools in the provider's own form.
    pub extra_body: Map<String, Value>,
}

/// How much a model reasons before it answers. A model that lacks a level gets the nearest that it
/// has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Thinking {
    /// Not at all, or as little as the model can.
    Off,
    /// A little.
    Low,
    /// A moderate amount.
    Medium,
    /// A lot.
    High,
}
