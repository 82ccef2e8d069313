//! What a tool answers.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Content, ToolCall};

/// What a tool returns when text is not enough: JSON, images and files.
///
/// ```
/// use typed_agent::{ToolOutput, tool};
///
/// /// Takes a picture of the screen.
/// #[tool]
/// fn screenshot() -> ToolOutput {
///     # let png = [0u8];
///     ToolOutput::text("The screen.").image("image/png", png)
/// }
/// ```
// Not being `Serialize` is what tells it from the values that become text.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
#[must_use]
pub struct ToolOutput {
    /// What the model reads.
    pub text: String,
    /// The result as data, for the application. The model reads only `text`.
    pub json: Option<Value>,
    /// Images and files, which the model gets after the text.
    pub attachments: Vec<Content>,
    /// Whether `text` is the JSON of a returned value, and not a returned string.
    pub(crate) is_json: bool,
}

impl PartialEq for ToolOutput {
    fn eq(&self, other: &Self) -> bool {
        (&self.text, &self.json, &self.attachments)
            == (&other.text, &other.json, &other.attachments)
    }
}

impl ToolOutput {
    /// A result with this text.
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// A result that the model reads as JSON, and that the application gets as data.
    pub fn json(value: Value) -> Self {
        Self { text: value.to_string(), json: Some(value), attachments: Vec::new(), is_json: true }
    }

    /// Attaches an image of this media type, such as `image/png`.
    pub fn image(mut self, media_type: &str, bytes: impl AsRef<[u8]>) -> Self {
        self.attachments.push(Content::image(media_type, bytes));
        self
    }

    /// Attaches a file of this media type. Models read PDFs and files of text, and are told of any
    /// other.
    pub fn file(mut self, media_type: &str, bytes: impl AsRef<[u8]>) -> Self {
        self.attachments.push(Content::file(media_type, bytes));
        self
    }

    pub(crate) fn size(&self) -> usize {
        self.text.len() + self.attachments.iter().map(Content::size).sum::<usize>()
    }
}

impl From<String> for ToolOutput {
    fn from(text: String) -> Self {
        Self::text(text)
    }
}

impl From<&str> for ToolOutput {
    fn from(text: &str) -> Self {
        Self::text(text)
    }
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
    /// See [`ToolOutput::json`](struct.ToolOutput.html#structfield.json).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub json: Option<Box<Value>>,
    /// Images and files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Content>,
}

impl ToolResult {
    /// What `call` returned.
    pub fn new(call: &ToolCall, output: impl Into<ToolOutput>) -> Self {
        let ToolOutput { text, json, attachments, .. } = output.into();
        let json = json.map(Box::new);
        Self {
            id: call.id.clone(),
            name: call.name.clone(),
            content: text,
            is_error: false,
            json,
            attachments,
        }
    }

    /// Why `call` failed.
    pub fn error(call: &ToolCall, reason: impl Into<String>) -> Self {
        Self { is_error: true, ..Self::new(call, reason.into()) }
    }
}

/// How a journal holds a [`ToolOutput`]: as a string if it has only text.
pub(crate) mod stored_output {
    use std::borrow::Cow;

    use serde::{Deserializer, Serializer};

    use super::*;

    #[derive(Serialize, Deserialize)]
    #[serde(untagged)]
    enum Stored<'a> {
        Text(Cow<'a, str>),
        Rich { text: Cow<'a, str>, json: Cow<'a, Option<Value>>, attachments: Cow<'a, [Content]> },
    }

    pub fn serialize<S: Serializer>(output: &ToolOutput, serializer: S) -> Result<S::Ok, S::Error> {
        let stored = match output {
            ToolOutput { text, json: None, attachments, .. } if attachments.is_empty() => {
                Stored::Text(text.into())
            }
            ToolOutput { text, json, attachments, .. } => Stored::Rich {
                text: text.into(),
                json: Cow::Borrowed(json),
                attachments: attachments.into(),
            },
        };
        stored.serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ToolOutput, D::Error> {
        Ok(match Stored::deserialize(deserializer)? {
            Stored::Text(text) => ToolOutput::text(text),
            Stored::Rich { text, json, attachments } => ToolOutput {
                text: text.into(),
                json: json.into_owned(),
                attachments: attachments.into(),
                is_json: false,
            },
        })
    }
}
