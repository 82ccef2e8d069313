//! Tools that a provider runs itself, and what they did.

use serde::{Deserialize, Serialize};

use crate::Error;

const LONGEST_TEXT: usize = 4000;

/// A tool that the provider runs on its own servers, within a request.
///
/// ```
/// use typed_agent::{HostedTool, agent};
///
/// #[agent(model = "anthropic:claude-sonnet-5-5", hosted_tools = [HostedTool::WebSearch])]
/// struct Researcher;
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum HostedTool {
    /// Searches the web.
    WebSearch,
    /// Reads a page whose URL is in the conversation.
    WebFetch,
    /// Runs code in a sandbox.
    CodeExecution,
}

impl HostedTool {
    pub(crate) const ALL: [Self; 3] = [Self::WebSearch, Self::WebFetch, Self::CodeExecution];

    /// Such as `web_search`.
    pub fn name(self) -> &'static str {
        match self {
            Self::WebSearch => "web_search",
            Self::WebFetch => "web_fetch",
            Self::CodeExecution => "code_execution",
        }
    }

    pub(crate) fn missing_from(self, model: &str) -> Error {
        Error::config(format!(
            "the model `{model}` has no hosted `{}`; take it out of `hosted_tools`, or use another model",
            self.name()
        ))
    }
}

/// Something that a [`HostedTool`] did, for people to read. No model is sent it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HostedStep {
    /// The tool.
    pub tool: HostedTool,
    /// What happened.
    pub stage: HostedStage,
    /// The query, URL or code of a call; the sources or output of a result; or why it failed. It is
    /// cut at about 4,000 bytes.
    pub text: String,
}

/// How far a [`HostedTool`] has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum HostedStage {
    /// The model has called it.
    Called,
    /// It has given its result. Not every provider shows one.
    Returned,
    /// It has failed, and the model has been told.
    Failed,
}

impl HostedStep {
    /// A step, as for a scripted reply.
    pub fn new(tool: HostedTool, stage: HostedStage, text: &str) -> Self {
        Self { tool, stage, text: crate::text::excerpt(text, LONGEST_TEXT).into_owned() }
    }
}
