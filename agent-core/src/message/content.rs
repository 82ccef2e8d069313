//! What users and tools show a model: text and attachments.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

/// A piece of a user message, or an attachment of a result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Content {
    /// Plain text.
    Text(String),
    /// An image.
    Image(Media),
    /// A file, such as a PDF.
    Document(Media),
}

impl Content {
    /// An image of this media type, such as `image/png`.
    pub fn image(media_type: &str, bytes: impl AsRef<[u8]>) -> Self {
        Self::Image(Media::new(media_type, bytes))
    }

    /// A file of this media type. Models read PDFs, and files of text.
    pub fn file(media_type: &str, bytes: impl AsRef<[u8]>) -> Self {
        let media = Media::new(media_type, bytes);
        if media_type.starts_with("image/") { Self::Image(media) } else { Self::Document(media) }
    }

    /// For a model that cannot take it as it is: a file's own text if it is text, and else a line
    /// that says what it is.
    pub fn to_text(&self) -> String {
        let file = match self {
            Self::Text(text) => return text.clone(),
            Self::Image(file) | Self::Document(file) => file,
        };
        let text = file.bytes().and_then(|bytes| String::from_utf8(bytes).ok());
        let text = text.filter(|text| !text.contains('\0') && file.media_type != "application/pdf");
        text.unwrap_or_else(|| {
            format!("[A file of type {}, which this model cannot read.]", file.media_type)
        })
    }

    /// The bytes that it takes in a request.
    pub(crate) fn size(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Image(media) | Self::Document(media) => media.base64.len(),
        }
    }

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
    /// A file with these bytes.
    pub fn new(media_type: &str, bytes: impl AsRef<[u8]>) -> Self {
        Self::from_base64(media_type, STANDARD.encode(bytes))
    }

    /// A file whose bytes are in base64 already.
    pub fn from_base64(media_type: &str, base64: impl Into<Arc<str>>) -> Self {
        Self { media_type: media_type.to_owned(), base64: base64.into() }
    }

    /// The bytes. `None` if `base64` is damaged.
    pub fn bytes(&self) -> Option<Vec<u8>> {
        STANDARD.decode(&*self.base64).ok()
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
pub struct Prompt(pub(super) Vec<Content>);

impl Prompt {
    /// Attaches an image of the given media type.
    #[must_use]
    pub fn image(mut self, media_type: &str, bytes: impl AsRef<[u8]>) -> Self {
        self.0.push(Content::image(media_type, bytes));
        self
    }

    /// Attaches a PDF.
    #[must_use]
    pub fn pdf(mut self, bytes: impl AsRef<[u8]>) -> Self {
        self.0.push(Content::file("application/pdf", bytes));
        self
    }
}

impl<T: Into<String>> From<T> for Prompt {
    fn from(text: T) -> Self {
        Self(vec![Content::Text(text.into())])
    }
}

impl FromIterator<Content> for Prompt {
    fn from_iter<I: IntoIterator<Item = Content>>(content: I) -> Self {
        Self(content.into_iter().collect())
    }
}
