//! Attachments from a path or a URL.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Content, Media};
use crate::{Error, ErrorKind};

/// No provider takes more than this inside a request.
const LARGEST_FILE: u64 = 50 << 20;
const EXTENSIONS: [(&str, &str); 25] = [
    ("png", "image/png"),
    ("jpg", "image/jpeg"),
    ("jpeg", "image/jpeg"),
    ("gif", "image/gif"),
    ("webp", "image/webp"),
    ("pdf", "application/pdf"),
    ("doc", "application/msword"),
    ("docx", "application/vnd.openxmlformats-officedocument.wordprocessingml.document"),
    ("xls", "application/vnd.ms-excel"),
    ("xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
    ("ppt", "application/vnd.ms-powerpoint"),
    ("pptx", "application/vnd.openxmlformats-officedocument.presentationml.presentation"),
    ("txt", "text/plain"),
    ("md", "text/markdown"),
    ("csv", "text/csv"),
    ("html", "text/html"),
    ("mp3", "audio/mpeg"),
    ("wav", "audio/wav"),
    ("aac", "audio/aac"),
    ("flac", "audio/flac"),
    ("m4a", "audio/mp4"),
    ("ogg", "audio/ogg"),
    ("mp4", "video/mp4"),
    ("mov", "video/quicktime"),
    ("webm", "video/webm"),
];

/// A file that the provider fetches. This library never does.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Link {
    /// Such as `image/png`.
    pub media_type: String,
    /// Where it is.
    pub url: String,
}

impl Link {
    pub(crate) fn is_on_the_web(&self) -> bool {
        self.url.starts_with("https://") || self.url.starts_with("http://")
    }

    pub(crate) fn is_image(&self) -> bool {
        self.media_type.starts_with("image/")
    }

    pub(crate) fn is_recording(&self) -> bool {
        is_recording(&self.media_type)
    }

    pub(crate) fn is_pdf(&self) -> bool {
        self.media_type == "application/pdf"
    }
}

// A URL may hold a password or a signature.
impl std::fmt::Debug for Link {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} (by URL)", self.media_type)
    }
}

impl Content {
    /// Reads a file of up to 50 MiB now, and blocks while it does. Its bytes say what type it is.
    pub fn from_path(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let failure = |kind, reason: &str| Error::new(kind, format!("{} {reason}", path.display()));
        let bytes = read(path).map_err(|error| {
            failure(ErrorKind::Config, &format!("cannot be read: {error}")).with_source(error)
        })?;
        if bytes.len() as u64 > LARGEST_FILE {
            let reason = format!("is larger than the limit of {} MiB", LARGEST_FILE >> 20);
            return Err(failure(ErrorKind::TooLarge, &reason));
        }
        let media = media_of(&bytes, &path.extension().unwrap_or_default().to_string_lossy())
            .ok_or_else(|| {
                let reason = "is neither Unicode text nor of a known type; use `Content::file`";
                failure(ErrorKind::Config, reason)
            })?;
        let name = path.file_name().map(|name| name.to_string_lossy().into_owned());
        Ok(Self::of(Media { name, ..media }))
    }

    /// A file that the provider fetches, whose extension says what type it is.
    pub fn from_url(url: &str) -> Result<Self, Error> {
        let after_scheme = without_query(url.trim()).split_once("://").unwrap_or_default().1;
        let path = after_scheme.split_once('/').unwrap_or_default().1;
        let extension = path.rsplit_once('.').unwrap_or_default().1;
        let media_type = type_of_extension(extension).ok_or_else(|| {
            Error::config(
                "this is no URL whose extension says its file's type; use `Content::link`",
            )
        })?;
        Self::link(media_type, url)
    }

    /// A file of this media type that the provider fetches. The URL starts with `https://`,
    /// `http://`, `gs://` or `s3://`.
    pub fn link(media_type: &str, url: &str) -> Result<Self, Error> {
        let (scheme, rest) = url.trim().split_once("://").unwrap_or_default();
        let scheme = scheme.to_lowercase();
        if rest.is_empty() || !["https", "http", "gs", "s3"].contains(&&*scheme) {
            return Err(Error::config(
                "a file's URL starts with https://, http://, gs:// or s3://",
            ));
        }
        let media_type = usual_name(media_type);
        Ok(Self::Link(Link { media_type, url: format!("{scheme}://{rest}") }))
    }
}

pub(super) fn is_recording(media_type: &str) -> bool {
    media_type.starts_with("audio/") || media_type.starts_with("video/")
}

fn without_query(url: &str) -> &str {
    url.split(['?', '#']).next().unwrap_or_default()
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    // Opening a pipe could block for ever.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is no regular file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(LARGEST_FILE + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn type_of_extension(extension: &str) -> Option<&'static str> {
    let known = EXTENSIONS.iter().find(|(known, _)| known.eq_ignore_ascii_case(extension));
    known.map(|(_, media_type)| *media_type)
}

pub(super) fn extension_of_type(media_type: &str) -> Option<&'static str> {
    EXTENSIONS.iter().find(|(_, known)| *known == media_type).map(|(extension, _)| *extension)
}

fn media_of(bytes: &[u8], extension: &str) -> Option<Media> {
    // Text comes first, since a sentence may start like a bitmap. But a PDF may be all text.
    match text_of(bytes).filter(|text| !text.contains('\0') && !text.starts_with("%PDF-")) {
        Some(text) => Some(Media::new("text/plain", text.trim_start_matches('\u{feff}'))),
        None => {
            let marked = infer::get(bytes).map(|kind| kind.mime_type());
            let named = type_of_extension(extension);
            // Some recordings, such as many MP3s, start with no mark.
            let kind = named.filter(|named| is_stored_as(named, marked)).or(marked).or(named);
            Some(Media::new(kind.filter(|kind| !kind.starts_with("text/"))?, bytes))
        }
    }
}

/// Whether a file's first bytes show only the container that files of this type come in.
fn is_stored_as(media_type: &str, container: Option<&str>) -> bool {
    match container {
        Some("application/zip") => media_type.contains("officedocument"),
        Some("application/x-ole-storage") => {
            media_type == "application/msword" || media_type.starts_with("application/vnd.ms-")
        }
        Some("video/mp4") => media_type == "audio/mp4",
        _ => false,
    }
}

/// UTF-8, or the UTF-16 that Windows' programs save.
pub(super) fn text_of(bytes: &[u8]) -> Option<String> {
    let unit = match bytes {
        [0xFF, 0xFE, ..] => u16::from_le_bytes,
        [0xFE, 0xFF, ..] => u16::from_be_bytes,
        _ => return str::from_utf8(bytes).ok().map(str::to_owned),
    };
    let (pairs, []) = bytes[2..].as_chunks() else { return None };
    char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().ok()
}

/// The name that providers know, for a type as an HTTP header or a browser may give it.
pub(super) fn usual_name(media_type: &str) -> String {
    let (name, parameters) = media_type.split_at(media_type.find(';').unwrap_or(media_type.len()));
    let name = name.trim().to_ascii_lowercase();
    // The parameters of text and of raw sound say how to read the bytes.
    if name.starts_with("text/") || ["audio/pcm", "audio/l16"].contains(&&*name) {
        return name + parameters;
    }
    match &*name {
        "audio/x-wav" | "audio/wave" => "audio/wav",
        "audio/mp3" => "audio/mpeg",
        "audio/x-flac" => "audio/flac",
        "audio/m4a" | "audio/x-m4a" => "audio/mp4",
        "image/jpg" => "image/jpeg",
        other => other,
    }
    .to_owned()
}
