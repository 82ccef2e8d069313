//! What a protocol must say: a request as bytes, and bytes as a reply. No codec does I/O.

use std::sync::Arc;

use reqwest::Url;

use super::catalog::{Provider, Quirks};
use super::draft::Draft;
use super::json::Fields;
use super::reply::Reply;
use super::turns::Turn;
use crate::model::ToolSpec;
use crate::{Error, Media};

/// One model at one provider.
pub(super) struct Target {
    pub provider: &'static Provider,
    pub model: String,
    pub quirks: Quirks,
    /// Marks the replies whose opaque data this server can be sent.
    pub origin: Arc<str>,
    #[cfg(feature = "prices")]
    pub prices: Option<super::prices::PriceList>,
}

pub(super) trait Codec: Sync {
    fn url(&self, base: Url, model: &str, is_streamed: bool) -> Url;

    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// Whether a stream is one JSON value a line, in place of server-sent events.
    fn streams_lines(&self) -> bool {
        false
    }

    /// Every field of the body but the tools and the messages.
    fn fields(&self, draft: &Draft<'_>) -> Result<Fields, Error>;

    /// What stands before and after the list of tools.
    fn around_tools(&self) -> [&'static str; 2] {
        ["\"tools\":[", "]"]
    }

    fn tool(&self, draft: &Draft<'_>, tool: &ToolSpec) -> Arc<str>;

    /// Opens the list of messages, and writes the instructions if they belong in it.
    fn open_messages(&self, draft: &Draft<'_>, out: &mut Vec<u8>);

    /// Writes any number of list items, each followed by a comma.
    fn message(&self, target: &Target, turn: Turn<'_>, out: &mut Vec<u8>) -> Result<(), Error>;

    /// Whether a result can hold images and files. If not, they follow it in a user turn.
    fn takes_attachments_in_results(&self) -> bool {
        false
    }

    /// Whether a model can be given this file.
    fn takes_file(&self, file: &Media) -> bool {
        file.media_type == "application/pdf"
    }

    /// Reads a whole reply.
    fn body(&self, json: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
        self.event(json, reply)
    }

    /// Reads one event of a stream.
    fn event(&self, json: &str, reply: &mut Reply<'_>) -> Result<(), Error>;
}

pub(super) fn with_path<'a>(mut base: Url, segments: impl IntoIterator<Item = &'a str>) -> Url {
    base.path_segments_mut().expect("an HTTP URL has a path").pop_if_empty().extend(segments);
    base
}

/// For protocols whose base URL is written both with and without their version.
pub(super) fn versioned(base: Url, version: &str) -> Url {
    if base.path().trim_end_matches('/').ends_with(version) {
        base
    } else {
        with_path(base, [version])
    }
}
