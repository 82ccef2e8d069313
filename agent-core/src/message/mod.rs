//! The conversation, as plain data that round-trips through serde.

mod content;
mod file;
mod hosted;
mod part;
mod result;

use std::borrow::Cow;
use std::sync::Arc;

pub use content::{Content, Media, Prompt};
pub use file::Link;
pub use hosted::{HostedStage, HostedStep, HostedTool};
use part::joined;
pub use part::{Citation, Part, ToolCall};
pub(crate) use part::{or_empty_object, text_of};
pub(crate) use result::stored_output;
pub use result::{ToolOutput, ToolResult};
use serde::{Deserialize, Serialize};

use crate::Usage;

/// One turn of a conversation. Instructions are not messages: they are rebuilt for each request.
///
/// Replies are equal if they say the same, whichever model wrote them and whatever they cost.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Message {
    /// What the user said.
    User {
        /// Text and attachments, in order.
        content: Vec<Content>,
    },
    /// What the model said.
    Assistant {
        /// Text, reasoning and tool calls, in order.
        parts: Vec<Part>,
        /// The provider that wrote the parts. Their `replay` data is sent to no other.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        provider: Option<Arc<str>>,
        /// The model that wrote it, as `provider:name`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        model: Option<Arc<str>>,
        /// What this reply cost.
        #[serde(default, skip_serializing_if = "Usage::is_zero")]
        usage: Usage,
    },
    /// The answers to every call of the preceding turn, in call order.
    Tool {
        /// One result for each call.
        results: Vec<ToolResult>,
    },
    /// Why the preceding reply was refused. The model sees it as a user message.
    Correction {
        /// What to fix.
        text: String,
    },
}

impl PartialEq for Message {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::User { content: one }, Self::User { content: other }) => one == other,
            (
                Self::Assistant { parts, provider, .. },
                Self::Assistant { parts: others, provider: other, .. },
            ) => parts == others && provider == other,
            (Self::Tool { results: one }, Self::Tool { results: other }) => one == other,
            (Self::Correction { text: one }, Self::Correction { text: other }) => one == other,
            _ => false,
        }
    }
}

impl Message {
    /// A user message.
    pub fn user(prompt: impl Into<Prompt>) -> Self {
        Self::User { content: prompt.into().0 }
    }

    /// An assistant message with text alone.
    pub fn assistant(text: impl Into<String>) -> Self {
        Self::reply([Part::text(text)])
    }

    /// An assistant message of these parts, as for a history from elsewhere.
    ///
    /// ```
    /// use typed_agent::{Message, Part, ToolCall, ToolResult};
    ///
    /// let call = ToolCall::new("1", "add", r#"{"a": 2, "b": 3}"#);
    /// let results = vec![ToolResult::new(&call, "5")];
    /// let history = [Message::user("2 + 3?"), Message::reply([Part::Call(call)]), Message::Tool { results }];
    /// ```
    pub fn reply(parts: impl IntoIterator<Item = Part>) -> Self {
        Self::Assistant {
            parts: parts.into_iter().collect(),
            provider: None,
            model: None,
            usage: Usage::default(),
        }
    }

    /// The message's text, without reasoning, calls or attachments.
    pub fn text(&self) -> String {
        self.as_text().into_owned()
    }

    pub(crate) fn as_text(&self) -> Cow<'_, str> {
        match self {
            Self::User { content } => joined(content.iter().filter_map(Content::as_text), "\n\n"),
            Self::Assistant { parts, .. } => text_of(parts),
            Self::Tool { results } => joined(results.iter().map(|result| &*result.content), "\n"),
            Self::Correction { text } => text.into(),
        }
    }

    /// The text and the attachments of a user message.
    pub(crate) fn content(&self) -> &[Content] {
        match self {
            Self::User { content } => content,
            _ => &[],
        }
    }

    /// The tool calls of an assistant message.
    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.parts().iter().filter_map(Part::as_call)
    }

    /// The sources that an assistant message cites.
    pub fn citations(&self) -> impl Iterator<Item = &Citation> {
        self.parts().iter().filter_map(|part| match part {
            Part::Citation(citation) => Some(citation),
            _ => None,
        })
    }

    /// The parts of an assistant message.
    pub fn parts(&self) -> &[Part] {
        match self {
            Self::Assistant { parts, .. } => parts,
            _ => &[],
        }
    }

    /// The results of a tool message.
    pub fn results(&self) -> &[ToolResult] {
        match self {
            Self::Tool { results } => results,
            _ => &[],
        }
    }
}
