//! A result's attachments, as MCP has them.

use rmcp::model::{ContentBlock, ResourceContents};
use typed_agent::Content;

pub(super) fn blocks(attachments: Vec<Content>) -> impl Iterator<Item = ContentBlock> {
    attachments.into_iter().enumerate().map(|(index, attachment)| match attachment {
        Content::Image(image) => ContentBlock::image(&*image.base64, image.media_type),
        Content::Document(file) if file.media_type.starts_with("audio/") => {
            ContentBlock::audio(&*file.base64, file.media_type)
        }
        file @ Content::Document(_) => {
            ContentBlock::resource(resource(file, &format!("attachment:{index}")))
        }
        other => ContentBlock::text(other.to_text()),
    })
}

pub(super) fn resource(piece: Content, uri: &str) -> ResourceContents {
    match piece {
        Content::Image(file) | Content::Document(file) => {
            ResourceContents::blob(&*file.base64, uri).with_mime_type(file.media_type)
        }
        other => ResourceContents::text(other.to_text(), uri).with_mime_type("text/plain"),
    }
}
