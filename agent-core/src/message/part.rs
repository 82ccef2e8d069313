//! What a model writes.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::HostedStep;

/// A piece of a model's reply.
///
/// `replay` holds what the provider wants back with the part, such as a signature. It is opaque.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Part {
    /// Answer text.
    Text {
        /// The text.
        text: String,
        /// Opaque provider data.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        replay: Option<String>,
    },
    /// Reasoning.
    Thinking {
        /// Empty where the provider hides it.
        text: String,
        /// Opaque provider data.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        replay: Option<String>,
    },
    /// A call of a tool.
    Call(ToolCall),
    /// A source of the text before it.
    Citation(Citation),
    /// What a hosted tool did.
    Hosted(HostedStep),
    /// Something that only its provider understands. It is sent back there as it came, and nowhere
    /// else.
    Opaque {
        /// The provider's own JSON.
        json: String,
    },
}

/// A source that a model cites.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Citation {
    /// Where it is, if it is on the web.
    pub url: Option<String>,
    /// Its title or file name.
    pub title: Option<String>,
    /// The words that are cited, where the provider gives them.
    pub quote: Option<String>,
}

impl Part {
    /// Answer text.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into(), replay: None }
    }

    /// A call. `arguments` is JSON text, or a `serde_json::Value`. The run gives it an id.
    pub fn call(name: impl Into<String>, arguments: impl ToString) -> Self {
        Self::Call(ToolCall::new("", name, arguments))
    }

    /// Reasoning.
    pub fn thinking(text: impl Into<String>) -> Self {
        Self::Thinking { text: text.into(), replay: None }
    }

    /// The bytes of its text and of its opaque data.
    pub(crate) fn size(&self) -> usize {
        let size = |text: &Option<String>| text.as_ref().map_or(0, String::len);
        match self {
            Self::Text { text, replay } | Self::Thinking { text, replay } => {
                text.len() + size(replay)
            }
            Self::Call(call) => {
                call.id.len() + call.name.len() + call.arguments.len() + size(&call.replay)
            }
            Self::Citation(citation) => {
                size(&citation.url) + size(&citation.title) + size(&citation.quote)
            }
            Self::Hosted(step) => step.text.len(),
            Self::Opaque { json } => json.len(),
        }
    }

    pub(crate) fn as_call(&self) -> Option<&ToolCall> {
        match self {
            Self::Call(call) => Some(call),
            _ => None,
        }
    }

    pub(crate) fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text { text, .. } => Some(text),
            _ => None,
        }
    }

    pub(crate) fn as_thinking(&self) -> Option<&str> {
        match self {
            Self::Thinking { text, .. } => Some(text),
            _ => None,
        }
    }
}

pub(crate) fn text_of(parts: &[Part]) -> Cow<'_, str> {
    joined(parts.iter().filter_map(Part::as_text), "")
}

/// There is mostly one piece, which is then not copied.
pub(super) fn joined<'a>(
    mut pieces: impl Iterator<Item = &'a str>,
    separator: &str,
) -> Cow<'a, str> {
    let mut text = Cow::from(pieces.next().unwrap_or_default());
    pieces.for_each(|piece| text.to_mut().extend([separator, piece]));
    text
}

/// A model's request to run a tool.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// Unique within the conversation.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The arguments as the model wrote them, which may not be valid JSON.
    pub arguments: String,
    /// Opaque provider data.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replay: Option<String>,
}

impl ToolCall {
    /// A call with this id. `arguments` is JSON text, or a `serde_json::Value`.
    pub fn new(id: impl Into<String>, name: impl Into<String>, arguments: impl ToString) -> Self {
        Self { id: id.into(), name: name.into(), arguments: arguments.to_string(), replay: None }
    }

    /// Whether it names an output tool, and so holds the run's answer.
    pub fn is_output(&self) -> bool {
        crate::model::is_output_tool(&self.name)
    }
}

/// Servers spell "no arguments" in several ways.
pub(crate) fn or_empty_object(arguments: &str) -> &str {
    if matches!(arguments.trim(), "" | "null") { "{}" } else { arguments }
}
