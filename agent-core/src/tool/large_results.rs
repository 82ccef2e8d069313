//! Results that are too large for the context. The whole text stays in the result's data, where no
//! model reads it.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::lists_found_tools;
use crate::text::quote;
use crate::{IntoToolset, Message, RunContext, Tool, ToolError, ToolResult, Toolset};

const READER: &str = "read_result";
const WHOLE: &str = "kept_aside";
/// How much is shown around each match.
const AROUND: usize = 120;

pub(crate) fn keep_aside(result: &mut ToolResult, limit: usize) {
    let is_own = result.name == READER || result.json.as_deref().is_some_and(lists_found_tools);
    if result.content.len() <= limit || is_own {
        return;
    }
    let whole = std::mem::take(&mut result.content);
    result.content = page(&whole, 0, limit, &result.id);
    result.json = Some(Box::new(json!({WHOLE: whole, "json": result.json})));
}

fn page(text: &str, from: usize, limit: usize, id: &str) -> String {
    let start = text.floor_char_boundary(from);
    let end = text.ceil_char_boundary(start.saturating_add(limit.max(1)));
    if end == text.len() {
        return text[start..].to_owned();
    }
    let (shown, size, id) = (&text[start..end], text.len(), quote(id));
    format!(
        "{shown}\n[Bytes {start} to {end} of {size}. For more, call {READER} with the id {id}.]"
    )
}

fn matches(text: &str, sought: &str, from: usize, limit: usize) -> String {
    // Only ASCII keeps its positions when its case changes.
    let (lower, sought) = (text.to_ascii_lowercase(), sought.to_ascii_lowercase());
    let mut found = String::new();
    let mut shown = text.floor_char_boundary(from);
    while let Some(at) = lower[shown..].find(&sought).map(|at| shown + at) {
        if found.len() >= limit {
            return format!("{found}[There are more matches from byte {shown}.]");
        }
        let start = text.floor_char_boundary(at.saturating_sub(AROUND)).max(shown);
        shown = text.ceil_char_boundary(at + sought.len() + AROUND);
        found += &format!("Byte {start}: {}\n", &text[start..shown]);
    }
    if found.is_empty() { "There is no match.".into() } else { found }
}

/// The ids and the texts of the results that were kept aside.
fn kept(messages: &[Message]) -> impl Iterator<Item = (&str, &str)> {
    let results = messages.iter().flat_map(Message::results);
    results.filter_map(|result| Some((&*result.id, result.json.as_ref()?.get(WHOLE)?.as_str()?)))
}

#[derive(Deserialize, JsonSchema)]
struct Reading {
    /// The id that the cut result names.
    id: String,
    /// The byte to start at.
    from: Option<usize>,
    /// Text to search for. Only the places where it occurs are shown.
    search: Option<String>,
}

/// The tool is on offer only once there is something to read.
pub(crate) fn reader<D: 'static>(limit: usize) -> Toolset<D> {
    let read = move |ctx: RunContext<D>, Reading { id, from, search }| {
        let text = kept(ctx.messages()).find(|(known, _)| *known == id).map(|(_, text)| text);
        let read = text.map(|text| match search.filter(|sought| !sought.is_empty()) {
            Some(sought) => matches(text, &sought, from.unwrap_or(0), limit),
            None => page(text, from.unwrap_or(0), limit, &id),
        });
        std::future::ready(read.ok_or_else(|| ToolError::failed("No result with that id was cut.")))
    };
    let tool =
        Tool::new(READER, "Reads or searches a result that was cut short.", read).idempotent();
    tool.into_toolset().filtered(|ctx, _| kept(ctx.messages()).next().is_some())
}
