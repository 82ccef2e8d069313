//! The conversation, as plain data that round-trips through serde.

use std::borrow::Cow;
use std::sync::Arc;

use base64::Engine;
use serde::{Deserialize, Serialize};

/// One turn of a conversation. Instructions are not messages: they are rebuilt for each request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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

impl Message {
    /// A user message.
    pub fn user(prompt: impl Into<Prompt>) -> Self {
        Self::User { content: prompt.into().0 }
    }

    /// An assistant message with text alone.
    pub fn assistant(text: impl Into<String>) -> Self {
        Self::Assistant { parts: vec![Part::text(text)], provider: None }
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

    /// The tool calls of an assistant message.
    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        let parts = match self {
            Self::Assistant { parts, .. } => &parts[..],
            _ => &[],
        };
        parts.iter().filter_map(Part::as_call)
    }

    /// The results of a tool message.
    pub fn results(&self) -> &[ToolResult] {
        match self {
            Self::Tool { results } => results,
            _ => &[],
        }
    }
}

/// A piece of a user message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Content {
    /// Plain text.
    Text(String),
    /// An image.
    Image(Media),
    /// A PDF.
    Document(Media),
}

impl Content {
    pub(crate) fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }
}

/// An attached file.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Media {
    /// Such as `image/png`.
    pub media_type: String,
    /// The bytes in base64, which is how every provider takes them.
    pub base64: Arc<str>,
}

impl Media {
    fn new(media_type: &str, bytes: &[u8]) -> Self {
        let base64 = base64::engine::general_purpose::STANDARD.encode(bytes).into();
        Self { media_type: media_type.to_owned(), base64 }
    }
}

impl std::fmt::Debug for Media {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ({} bytes of base64)", self.media_type, self.base64.len())
    }
}

/// What a run starts from: text, with or without attachments.
///
/// ```
/// # let bytes = [0u8];
/// let prompt = typed_agent::Prompt::from("What is on this receipt?").image("image/png", bytes);
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prompt(Vec<Content>);

impl Prompt {
    /// Attaches an image of the given media type.
    #[must_use]
    pub fn image(mut self, media_type: &str, bytes: impl AsRef<[u8]>) -> Self {
        self.0.push(Content::Image(Media::new(media_type, bytes.as_ref())));
        self
    }

    /// Attaches a PDF.
    #[must_use]
    pub fn pdf(mut self, bytes: impl AsRef<[u8]>) -> Self {
        self.0.push(Content::Document(Media::new("application/pdf", bytes.as_ref())));
        self
    }
}

impl<T: Into<String>> From<T> for Prompt {
    fn from(text: T) -> Self {
        Self(vec![Content::Text(text.into())])
    }
}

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
}

impl Part {
    /// Answer text.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into(), replay: None }
    }

    /// A call. `arguments` is JSON text, or a `serde_json::Value`. The run gives it an id.
    pub fn call(name: impl Into<String>, arguments: impl ToString) -> Self {
        let (name, arguments) = (name.into(), arguments.to_string());
        Self::Call(ToolCall { id: String::new(), name, arguments, replay: None })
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
fn joined<'a>(mut pieces: impl Iterator<Item = &'a str>, separator: &str) -> Cow<'a, str> {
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

/// The answer to a [`ToolCall`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolResult {
    /// The id of the call.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// A returned string as it is, any other value as JSON, or the reason for a failure.
    pub content: String,
    /// Whether `content` is the reason for a failure.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
}

impl ToolResult {
    pub(crate) fn new(call: &ToolCall, content: impl Into<String>, is_error: bool) -> Self {
        Self { id: call.id.clone(), name: call.name.clone(), content: content.into(), is_error }
    }
}
