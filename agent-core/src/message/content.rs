//! What users and tools show a model: text and attachments.

use std::path::Path;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

use super::file::{Link, extension_of_type, is_recording, text_of, usual_name};
use crate::Error;

/// A piece of a user message, or an attachment of a result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Content {
    /// Plain text.
    Text(String),
    /// An image.
    Image(Media),
    /// Any other file, such as a PDF or a recording.
    Document(Media),
    /// A file by its URL.
    Link(Link),
}

impl Content {
    /// An image of this media type, such as `image/png`.
    pub fn image(media_type: &str, bytes: impl AsRef<[u8]>) -> Self {
        Self::Image(Media::new(media_type, bytes))
    }

    /// A file of this media type. Models read PDFs, and files of text.
    pub fn file(media_type: &str, bytes: impl AsRef<[u8]>) -> Self {
        Self::of(Media::new(media_type, bytes))
    }

    pub(super) fn of(media: Media) -> Self {
        if media.media_type.starts_with("image/") {
            Self::Image(media)
        } else {
            Self::Document(media)
        }
    }

    pub(crate) fn is_document(&self) -> bool {
        matches!(self, Self::Document(_)) || matches!(self, Self::Link(link) if !link.is_image())
    }

    /// For a model that cannot take it as it is: a file's own text if it is text, and else a line
    /// that says what it is.
    pub fn to_text(&self) -> String {
        let file = match self {
            Self::Text(text) => return text.clone(),
            Self::Link(link) => {
                return format!("[A file of type {} at {}]", link.media_type, link.url);
            }
            Self::Image(file) | Self::Document(file) => file,
        };
        file.text().unwrap_or_else(|| Self::unreadable(&file.media_type))
    }

    pub(crate) fn unreadable(media_type: &str) -> String {
        format!("[A file of type {media_type}, which this model cannot read.]")
    }

    /// The bytes that it takes in a request.
    pub(crate) fn size(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Link(link) => link.url.len(),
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
    /// The file's name, without its folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

impl Media {
    /// A file with these bytes.
    pub fn new(media_type: &str, bytes: impl AsRef<[u8]>) -> Self {
        Self::from_base64(media_type, STANDARD.encode(bytes))
    }

    /// A file whose bytes are in base64 already.
    pub fn from_base64(media_type: &str, base64: impl Into<Arc<str>>) -> Self {
        Self { media_type: usual_name(media_type), base64: base64.into(), name: None }
    }

    /// Its bytes, if they are text.
    pub(crate) fn text(&self) -> Option<String> {
        let bytes = self.bytes()?;
        let text = if self.is_text() { text_of(&bytes) } else { String::from_utf8(bytes).ok() };
        text.filter(|text| !text.contains('\0') && self.media_type != "application/pdf")
    }

    /// Whether its type says that it is text.
    pub(crate) fn is_text(&self) -> bool {
        // Such as `application/json`, `application/ld+json` and `application/x-yaml`.
        let formats = ["json", "ndjson", "xml", "yaml", "toml", "sql", "javascript"];
        let name = self.media_type.strip_prefix("application/").unwrap_or_default();
        self.media_type.starts_with("text/")
            || name.rsplit(['+', '-']).next().is_some_and(|format| formats.contains(&format))
    }

    /// What a file of its type is usually named with, such as `pdf`.
    pub(crate) fn extension(&self) -> Option<&'static str> {
        extension_of_type(&self.media_type)
    }

    pub(crate) fn is_recording(&self) -> bool {
        is_recording(&self.media_type)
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
    pub fn image(self, media_type: &str, bytes: impl AsRef<[u8]>) -> Self {
        self.attach(Content::image(media_type, bytes))
    }

    /// Attaches a PDF.
    #[must_use]
    pub fn pdf(self, bytes: impl AsRef<[u8]>) -> Self {
        self.attach(Content::file("application/pdf", bytes))
    }

    /// Attaches a recording of this media type, such as `audio/wav`.
    #[must_use]
    pub fn audio(self, media_type: &str, bytes: impl AsRef<[u8]>) -> Self {
        self.attach(Content::file(media_type, bytes))
    }

    /// Attaches the file at this path. See [`Content::from_path`].
    pub fn path(self, path: impl AsRef<Path>) -> Result<Self, Error> {
        Ok(self.attach(Content::from_path(path)?))
    }

    /// Attaches a file that the provider fetches. See [`Content::from_url`].
    pub fn url(self, url: &str) -> Result<Self, Error> {
        Ok(self.attach(Content::from_url(url)?))
    }

    /// Adds any piece.
    #[must_use]
    pub fn attach(mut self, piece: Content) -> Self {
        self.0.push(piece);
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
