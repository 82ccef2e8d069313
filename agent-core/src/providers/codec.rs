//! What a protocol must say: a request as bytes, and bytes as a reply. No codec does I/O.

use std::sync::Arc;

use reqwest::Url;

use super::catalog::{Provider, Quirks};
use super::draft::Draft;
use super::json::{Fields, close};
use super::reply::Reply;
use super::turns::Turn;
use crate::model::ToolSpec;
use crate::{Error, HostedTool, Media, Message, Part};

/// One model at one provider.
pub(super) struct Target {
    pub provider: &'static Provider,
    /// As the model's name has it.
    pub prefix: String,
    pub model: String,
    pub quirks: Quirks,
    /// Marks the replies whose opaque data this server can be sent.
    pub origin: Arc<str>,
    #[cfg(feature = "prices")]
    pub prices: Option<super::prices::PriceList>,
}

impl Target {
    pub fn wrote(&self, message: &Message) -> bool {
        matches!(message, Message::Assistant { provider, .. } if provider.as_ref() == Some(&self.origin))
    }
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

    /// The field of the body that has the tools.
    fn tools_field(&self) -> &'static str {
        "tools"
    }

    /// Writes that field's value. `functions` are the agent's tools, and `hosted` the provider's.
    fn tools(&self, _: &Draft<'_>, functions: &[Arc<str>], hosted: &[Arc<str>], out: &mut Vec<u8>) {
        write_list(functions.iter().chain(hosted), out);
    }

    /// The JSON that turns a hosted tool on, if the protocol has it.
    fn hosted_tool(&self, _: &Draft<'_>, _: HostedTool) -> Option<&'static str> {
        None
    }

    fn tool(&self, draft: &Draft<'_>, tool: &ToolSpec) -> Arc<str>;

    /// Opens the list of messages, and writes the instructions if they belong in it.
    fn open_messages(&self, draft: &Draft<'_>, out: &mut Vec<u8>);

    /// Writes any number of list items, each followed by a comma.
    fn message(&self, target: &Target, turn: Turn<'_>, out: &mut Vec<u8>) -> Result<(), Error>;

    /// Ends the list of messages and the body. It may change the last three bytes before it.
    fn close_messages(&self, _: &Draft<'_>, out: &mut Vec<u8>) {
        close(out, "]}");
    }

    /// Whether a result can hold images and files. If not, they follow it in a user turn.
    fn takes_attachments_in_results(&self) -> bool {
        false
    }

    /// Whether a model can be given this file from a result.
    fn takes_file(&self, file: &Media) -> bool {
        file.media_type == "application/pdf"
    }

    /// Reads a whole reply.
    fn body(&self, json: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
        self.event(json, reply)
    }

    /// Reads one event of a stream.
    fn event(&self, json: &str, reply: &mut Reply<'_>) -> Result<(), Error>;

    /// Adds to a finished reply what only the rest of the conversation can tell.
    fn complete(&self, _earlier: &[Message], _reply: &mut [Part]) {}
}

pub(super) fn write_list<'a>(items: impl IntoIterator<Item = &'a Arc<str>>, out: &mut Vec<u8>) {
    out.push(b'[');
    for item in items {
        out.extend_from_slice(item.as_bytes());
        out.push(b',');
    }
    close(out, "]");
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
