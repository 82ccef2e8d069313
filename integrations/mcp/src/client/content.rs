//! What a model reads of a server's result.

use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};

pub(super) fn text_of(result: CallToolResult) -> String {
    // Servers usually repeat their structured content as text.
    let has_text = result.content.iter().any(|block| matches!(block, ContentBlock::Text(_)));
    let structured = result.structured_content.filter(|_| !has_text).map(|value| value.to_string());
    let blocks: Vec<_> = structured.into_iter().chain(result.content.into_iter().map(block_text)).collect();
    match blocks.join("\n") {
        text if text.is_empty() && result.is_error == Some(true) => "The tool failed, and gave no reason.".into(),
        text => text,
    }
}

fn block_text(block: ContentBlock) -> String {
    match block {
        ContentBlock::Text(block) => block.text,
        ContentBlock::Image(image) => left_out(&image.mime_type),
        ContentBlock::Audio(audio) => left_out(&audio.mime_type),
        ContentBlock::ResourceLink(link) => format!("[{}]({})", link.name, link.uri),
        ContentBlock::Resource(embedded) => match embedded.resource {
            ResourceContents::TextResourceContents { text, .. } => text,
            ResourceContents::BlobResourceContents { uri, .. } => left_out(&uri),
            _ => left_out("a resource"),
        },
        _ => left_out("content of an unknown kind"),
    }
}

fn left_out(what: &str) -> String {
    format!("[Left out, since it is not text: {what}]")
}
