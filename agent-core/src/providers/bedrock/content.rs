//! Writes a message as Converse's blocks.

use serde_json::{Value, json};

use crate::providers::anthropic::REDACTED;
use crate::providers::catalog::Family;
use crate::providers::codec::Target;
use crate::providers::json::close;
use crate::providers::turns::{Turn, arguments_object, legal_id, legal_name, not_taken};
use crate::{Content, Error, Message, Part, ToolResult};

/// Each media type with its block and its format.
const FORMATS: [(&str, &str, &str); 24] = [
    ("image/png", "image", "png"),
    ("image/jpeg", "image", "jpeg"),
    ("image/gif", "image", "gif"),
    ("image/webp", "image", "webp"),
    ("application/pdf", "document", "pdf"),
    ("application/msword", "document", "doc"),
    ("application/vnd.openxmlformats-officedocument.wordprocessingml.document", "document", "docx"),
    ("application/vnd.ms-excel", "document", "xls"),
    ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "document", "xlsx"),
    ("text/plain", "document", "txt"),
    ("text/csv", "document", "csv"),
    ("text/html", "document", "html"),
    ("text/markdown", "document", "md"),
    ("audio/mpeg", "audio", "mp3"),
    ("audio/wav", "audio", "wav"),
    ("audio/aac", "audio", "aac"),
    ("audio/flac", "audio", "flac"),
    ("audio/mp4", "audio", "m4a"),
    ("audio/ogg", "audio", "ogg"),
    ("audio/opus", "audio", "opus"),
    ("audio/webm", "audio", "webm"),
    ("video/mp4", "video", "mp4"),
    ("video/quicktime", "video", "mov"),
    ("video/webm", "video", "webm"),
];
/// Blank text is refused, and so is a message or a result without any.
const NO_TEXT: &str = "(no text)";

pub(super) fn write(target: &Target, turn: Turn<'_>, out: &mut Vec<u8>) -> Result<(), Error> {
    let role = if matches!(turn.message, Message::Assistant { .. }) { "assistant" } else { "user" };
    put!(out, r#"{"role":"#, role, r#","content":["#);
    match turn.message {
        Message::User { content } => {
            if turn.message.as_text().trim().is_empty() {
                write_text(NO_TEXT, out);
            }
            for (index, piece) in content.iter().enumerate() {
                match piece {
                    Content::Text(text) => write_text(text, out),
                    file => {
                        // No two documents of a conversation may have the same name.
                        let name = format!("Document {}-{index}", turn.place);
                        let block =
                            file_block(file, &name).ok_or_else(|| not_taken(target, file))?;
                        put!(out, block, ",");
                    }
                }
            }
        }
        Message::Correction { text } => write_text(or_no_text(text), out),
        Message::Tool { results } => {
            results.iter().for_each(|result| write_result(result, target, turn, out));
        }
        Message::Assistant { parts, .. } => {
            parts.iter().for_each(|part| write_part(part, target, turn, out));
        }
    }
    close(out, "]},");
    Ok(())
}

fn or_no_text(text: &str) -> &str {
    if text.trim().is_empty() { NO_TEXT } else { text }
}

fn write_text(text: &str, out: &mut Vec<u8>) {
    if !text.trim().is_empty() {
        put!(out, r#"{"text":"#, text, "},");
    }
}

fn file_block(file: &Content, name: &str) -> Option<Value> {
    let (media_type, source) = match file {
        Content::Image(media) | Content::Document(media) => {
            (&media.media_type, json!({"bytes": media.base64}))
        }
        Content::Link(link) if link.url.starts_with("s3://") => {
            (&link.media_type, json!({"s3Location": {"uri": link.url}}))
        }
        Content::Link(_) | Content::Text(_) => return None,
    };
    let (_, kind, format) = FORMATS.iter().find(|(known, ..)| known == media_type)?;
    let mut block = json!({"format": format, "source": source});
    if *kind == "document" {
        block["name"] = name.into();
    }
    Some(json!({*kind: block}))
}

fn write_result(result: &ToolResult, target: &Target, turn: Turn<'_>, out: &mut Vec<u8>) {
    put!(out, r#"{"toolResult":{"toolUseId":"#, legal_id(&result.id, target, turn));
    // Some other families refuse the field.
    if result.is_error && matches!(Family::of(&target.model), Family::Claude | Family::Nova) {
        put!(out, r#","status":"error""#);
    }
    put!(out, r#","content":[{"text":"#, or_no_text(&result.content), "}]}},");
}

fn write_part(part: &Part, target: &Target, turn: Turn<'_>, out: &mut Vec<u8>) {
    match part {
        Part::Text { text, .. } => write_text(text, out),
        Part::Thinking { text, replay: Some(replay) } if turn.replays => {
            let reasoning = match replay.strip_prefix(REDACTED) {
                Some(data) => json!({"redactedContent": data}),
                None => json!({"reasoningText": {"text": text, "signature": replay}}),
            };
            put!(out, r#"{"reasoningContent":"#, reasoning, "},");
        }
        Part::Call(call) => {
            put!(out, r#"{"toolUse":{"toolUseId":"#, legal_id(&call.id, target, turn));
            put!(out, r#","name":"#, legal_name(&call.name));
            put!(out, r#","input":"#, arguments_object(&call.arguments), "}},");
        }
        Part::Thinking { .. } | Part::Citation(_) | Part::Hosted(_) | Part::Opaque { .. } => {}
    }
}
