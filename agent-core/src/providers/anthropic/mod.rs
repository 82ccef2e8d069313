//! Anthropic's Messages API.

mod hosted;
mod read;

use std::sync::Arc;

pub(super) use hosted::container_in;
use reqwest::Url;
use serde_json::{Value, json};

use super::catalog::Effort;
use super::codec::{Codec, Target, versioned, with_path};
use super::draft::Draft;
use super::json::{Fields, close, write_opaque};
use super::reply::Reply;
use super::turns::{
    Turn, arguments_object, has_opaque_part, is_empty, legal_id, legal_name, not_taken,
};
use crate::model::ToolSpec;
use crate::schema::dialect::{ANTHROPIC_STRICT, strict_or_plain};
use crate::{Content, Error, HostedTool, Media, Message, Part};

const SMALLEST_BUDGET: u32 = 1024;
/// Marks `replay` data that is a redacted block, not a signature. Neither has a colon.
pub(super) const REDACTED: &str = "redacted:";

#[derive(PartialEq)]
pub(super) enum Messages {
    Direct,
    /// The model is in the URL, and the version in the body.
    Vertex,
}

impl Codec for Messages {
    fn url(&self, base: Url, model: &str, is_streamed: bool) -> Url {
        let method = if is_streamed { "streamRawPredict" } else { "rawPredict" };
        match self {
            Self::Direct => with_path(versioned(base, "v1"), ["messages"]),
            Self::Vertex => {
                with_path(base, ["publishers", "anthropic", "models", &format!("{model}:{method}")])
            }
        }
    }

    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[("anthropic-version", "2023-06-01")]
    }

    fn fields(&self, draft: &Draft<'_>) -> Result<Fields, Error> {
        let options = &draft.options;
        let schema = enforced_schema(draft)?;
        let (thinking, effort) = thinking(draft);
        let cache = options.asks_for_caching.then(|| json!({"type": "ephemeral"}));
        // One breakpoint after the instructions serves other runs; the top-level one follows the
        // conversation.
        let system = Fields::default()
            .set("type", "text")
            .set("text", &*draft.instructions)
            .set("cache_control", cache.clone());
        let choice = Fields::default()
            .set("type", if options.forces_call { "any" } else { "auto" })
            .set("disable_parallel_tool_use", options.parallel_calls.map(|parallel| !parallel));
        let format = schema.map(|schema| json!({"type": "json_schema", "schema": schema}));
        let first = match self {
            Self::Direct => Fields::default().set("model", &*draft.target.model),
            Self::Vertex => Fields::default().set("anthropic_version", "vertex-2023-10-16"),
        };
        Ok(first
            .set("stream", options.is_streamed.then_some(true))
            .set("max_tokens", options.max_tokens.unwrap_or_default())
            .set("container", options.container.clone())
            .set("system", (!draft.instructions.trim().is_empty()).then(|| vec![system]))
            .set("cache_control", cache)
            .set("temperature", options.temperature)
            .set("top_p", options.top_p)
            .set("stop_sequences", options.stop.clone())
            .set("thinking", thinking)
            .set("output_config", Fields::default().set("effort", effort).set("format", format))
            .set("tool_choice", draft.has_tools().then_some(choice)))
    }

    fn hosted_tool(&self, draft: &Draft<'_>, tool: HostedTool) -> Option<&'static str> {
        Some(hosted::definition(tool, draft.options.cites_pages))
    }

    fn tool(&self, draft: &Draft<'_>, tool: &ToolSpec) -> Arc<str> {
        let strict = draft.options.has_strict_tools.then_some(&ANTHROPIC_STRICT);
        tool.encoded(if strict.is_some() { "anthropic strict" } else { "anthropic" }, |tool| {
            let (schema, strict) = strict_or_plain(tool.schema(), strict);
            let fields =
                Fields::default().set("name", tool.name()).set("description", tool.description());
            fields.set("input_schema", schema).set("strict", strict.then_some(true)).into()
        })
    }

    fn open_messages(&self, _: &Draft<'_>, out: &mut Vec<u8>) {
        put!(out, r#""messages":["#);
    }

    fn message(&self, target: &Target, turn: Turn<'_>, out: &mut Vec<u8>) -> Result<(), Error> {
        let message = turn.message;
        let is_reply = matches!(message, Message::Assistant { .. });
        if is_reply && is_empty(message) && !(turn.replays_hosted && has_opaque_part(message)) {
            return Ok(());
        }
        let start = out.len();
        let role = if is_reply { "assistant" } else { "user" };
        put!(out, r#"{"role":"#, role, r#","content":["#);
        let first_block = out.len();
        match message {
            Message::User { content } => self.write_content(content, target, out)?,
            Message::Correction { text } => write_text(text, out),
            Message::Tool { results } => {
                for result in results {
                    put!(
                        out,
                        r#"{"type":"tool_result","tool_use_id":"#,
                        legal_id(&result.id, target, turn)
                    );
                    put!(out, r#","is_error":"#, result.is_error, r#","content":"#);
                    if result.attachments.is_empty() {
                        put!(out, result.content, "},");
                    } else {
                        put!(out, "[");
                        write_text(&result.content, out);
                        self.write_content(&result.attachments, target, out)?;
                        close(out, "]},");
                    }
                }
            }
            Message::Assistant { parts, .. } => {
                parts.iter().for_each(|part| write_part(part, target, turn, out))
            }
        }
        if is_reply && out.len() == first_block {
            out.truncate(start);
        } else {
            close(out, "]},");
        }
        Ok(())
    }

    fn takes_attachments_in_results(&self) -> bool {
        true
    }

    fn body(&self, json: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
        read::body(json, reply)
    }

    fn event(&self, json: &str, reply: &mut Reply<'_>) -> Result<(), Error> {
        read::event(json, reply)
    }

    fn complete(&self, earlier: &[Message], reply: &mut [Part]) {
        hosted::add_urls(earlier, reply);
    }
}

/// The output's schema as Claude can enforce it.
pub(super) fn enforced_schema(draft: &Draft<'_>) -> Result<Option<Value>, Error> {
    let schema = draft.request.schema().map(|schema| ANTHROPIC_STRICT.try_rewrite(schema));
    schema.transpose().map_err(|what| {
        Error::config(format!(
            "Anthropic cannot enforce an output with {what}; set `output_mode` to `tool`"
        ))
    })
}

/// Claude's `thinking` field, and the effort of its `output_config`.
pub(super) fn thinking(draft: &Draft<'_>) -> (Value, Option<&'static str>) {
    let takes_budget = draft.target.quirks.takes_thinking_budget;
    let max_tokens = draft.options.max_tokens.unwrap_or_default();
    match draft.options.effort {
        None => (Value::Null, None),
        Some(Effort::None) => (json!({"type": "disabled"}), None),
        Some(Effort::Minimal) => (json!({"type": "between_tools"}), None),
        // The budget must stay below the limit.
        Some(_) if takes_budget && max_tokens <= SMALLEST_BUDGET => (Value::Null, None),
        Some(effort) if takes_budget => {
            let budget = effort.budget().min(max_tokens / 2).max(SMALLEST_BUDGET);
            (json!({"type": "enabled", "budget_tokens": budget}), None)
        }
        Some(effort) => (json!({"type": "adaptive"}), Some(effort.name())),
    }
}

impl Messages {
    fn write_content(
        &self,
        content: &[Content],
        target: &Target,
        out: &mut Vec<u8>,
    ) -> Result<(), Error> {
        for piece in content {
            match piece {
                Content::Text(text) => write_text(text, out),
                Content::Image(image) => write_media("image", image, out),
                Content::Document(file) if self.takes_file(file) => {
                    write_media("document", file, out)
                }
                Content::Link(link)
                    if *self == Self::Direct
                        && link.is_on_the_web()
                        && (link.is_image() || link.is_pdf()) =>
                {
                    let kind = if link.is_image() { "image" } else { "document" };
                    put!(
                        out,
                        r#"{"type":"#,
                        kind,
                        r#","source":{"type":"url","url":"#,
                        link.url,
                        "}},"
                    );
                }
                Content::Document(_) | Content::Link(_) => return Err(not_taken(target, piece)),
            }
        }
        Ok(())
    }
}

/// Blank text blocks are refused.
fn write_text(text: &str, out: &mut Vec<u8>) {
    if !text.trim().is_empty() {
        put!(out, r#"{"type":"text","text":"#, text, "},");
    }
}

fn write_media(kind: &str, media: &Media, out: &mut Vec<u8>) {
    put!(
        out,
        r#"{"type":"#,
        kind,
        r#","source":{"type":"base64","media_type":"#,
        media.media_type,
        r#","data":"#,
        media.base64,
        "}},"
    );
}

fn write_part(part: &Part, target: &Target, turn: Turn<'_>, out: &mut Vec<u8>) {
    match part {
        Part::Text { text, .. } => write_text(text, out),
        Part::Thinking { text, replay: Some(replay) } if turn.replays => {
            match replay.strip_prefix(REDACTED) {
                Some(data) => put!(out, r#"{"type":"redacted_thinking","data":"#, data, "},"),
                None => put!(
                    out,
                    r#"{"type":"thinking","thinking":"#,
                    text,
                    r#","signature":"#,
                    replay,
                    "},"
                ),
            }
        }
        Part::Opaque { json } if turn.replays_hosted && container_in(part).is_none() => {
            write_opaque(json, out)
        }
        Part::Thinking { .. } | Part::Citation(_) | Part::Hosted(_) | Part::Opaque { .. } => {}
        Part::Call(call) => {
            put!(
                out,
                r#"{"type":"tool_use","id":"#,
                legal_id(&call.id, target, turn),
                r#","name":"#,
                legal_name(&call.name)
            );
            put!(out, r#","input":"#, arguments_object(&call.arguments), "},");
        }
    }
}
