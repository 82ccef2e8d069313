//! What a model gets of a server's results, resources and prompts.

use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use typed_agent::{Content, Media, ToolOutput};

pub(super) fn output_of(result: CallToolResult) -> ToolOutput {
    // Servers usually repeat their structured content as text.
    let has_text = result.content.iter().any(|block| matches!(block, ContentBlock::Text(_)));
    let mut texts = Vec::from_iter(
        result.structured_content.as_ref().filter(|_| !has_text).map(ToString::to_string),
    );
    let mut output = ToolOutput::default();
    for content in result.content.into_iter().map(content_of) {
        match content {
            Content::Text(text) => texts.push(text),
            file => output.attachments.push(file),
        }
    }
    output.json = result.structured_content;
    output.text = texts.join("\n");
    if output.text.is_empty() && result.is_error == Some(true) {
        output.text = "The tool failed, and gave no reason.".into();
    }
    output
}

pub(super) fn content_of(block: ContentBlock) -> Content {
    match block {
        ContentBlock::Text(block) => Content::Text(block.text),
        ContentBlock::Image(image) => file(&image.mime_type, image.data),
        ContentBlock::Audio(audio) => file(&audio.mime_type, audio.data),
        ContentBlock::ResourceLink(link) => Content::Text(format!("[{}]({})", link.name, link.uri)),
        ContentBlock::Resource(embedded) => resource_content(embedded.resource),
        _ => Content::Text("[Left out: content of an unknown kind]".into()),
    }
}

pub(super) fn resource_content(resource: ResourceContents) -> Content {
    match resource {
        ResourceContents::TextResourceContents { text, .. } => Content::Text(text),
        ResourceContents::BlobResourceContents { blob, mime_type, .. } => {
            file(mime_type.as_deref().unwrap_or("application/octet-stream"), blob)
        }
        _ => Content::Text("[Left out: a resource of an unknown kind]".into()),
    }
}

fn file(media_type: &str, base64: String) -> Content {
    let media = Media::from_base64(media_type, base64);
    if media_type.starts_with("image/") { Content::Image(media) } else { Content::Document(media) }
}
