//! Tool calls that a model wrote as text, which small models often do.

use crate::Part;
use crate::decode::{Json, closes_reasoning, parse_prefix, without_reasoning};
use crate::message::text_of;
use crate::model::{Finish, Request, Response};
use crate::output::is_output_tool;

const TAGS: [&str; 3] = ["<tool_call>", "[TOOL_CALLS]", "<|python_tag|>"];
const PADDING: [&str; 6] = ["</tool_call>", "<|im_end|>", "```json", "```", ",", ";"];

/// Turns a reply whose text is calls, and has no other reading, into those calls.
pub(crate) fn recover(response: &mut Response, request: &Request<'_>) {
    if request.tools.is_empty() || response.finish != Finish::Stop || response.calls().next().is_some() {
        return;
    }
    if let Some(calls) = calls_in(&text_of(&response.parts), request) {
        response.parts.retain(|part| part.as_text().is_none());
        response.parts.extend(calls);
    }
}

fn calls_in(text: &str, request: &Request<'_>) -> Option<Vec<Part>> {
    let text = Some(text).filter(|text| text.contains('{')).and_then(without_reasoning)?;
    let tag = TAGS.iter().filter_map(|tag| text.find(tag)).min();
    let start = tag.into_iter().chain(text.find(['{', '['])).min()?;
    let mut rest = skip_padding(&text[start..]);
    let mut calls = Vec::new();
    while rest.starts_with(['{', '[']) {
        let (value, length) = parse_prefix(rest).ok()?;
        match &value {
            Json::Array(items) => calls.extend(items.iter().map(as_call).collect::<Option<Vec<_>>>()?),
            single => calls.push(as_call(single)?),
        }
        rest = skip_padding(&rest[length..]);
    }
    let names = || calls.iter().filter_map(Part::as_call).map(|call| &*call.name);
    let are_offered = names().all(|name| request.tools.iter().any(|tool| tool.name() == name));
    // Prose may only be talking about a call, and a text answer may show one in a fence.
    let before = &text[..start];
    let stands_alone =
        rest.is_empty() && if request.requires_call() { skip_padding(before) } else { before }.is_empty();
    let is_tagged = tag == Some(start) && rest.is_empty() && !before.contains("```");
    let is_answer = names().all(is_output_tool) && !rest.contains(['{', '[']) && !closes_reasoning(rest);
    (!calls.is_empty() && (is_tagged || (are_offered && (stands_alone || is_answer)))).then_some(calls)
}

/// Whether text that could not be read as calls was meant as one.
pub(crate) fn is_broken_call(text: &str) -> bool {
    TAGS.iter().any(|tag| text.trim_start().starts_with(tag))
}

fn skip_padding(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        match TAGS.iter().chain(&PADDING).find_map(|padding| text.strip_prefix(padding)) {
            Some(rest) => text = rest,
            None => return text,
        }
    }
}

/// Reads `{"name": …, "arguments": …}` and its usual variations.
pub(crate) fn as_call(value: &Json<'_>) -> Option<Part> {
    if let Some(inner @ Json::Object(_)) = value.get("function") {
        return as_call(inner);
    }
    let (mut name, mut arguments) = (None, None);
    for (key, value) in value.entries() {
        let is_repeated = match &**key {
            "name" | "function" | "tool" => name.replace(value.as_str()?).is_some(),
            "arguments" | "parameters" => arguments.replace(value).is_some(),
            "type" | "id" => false,
            _ => return None,
        };
        if is_repeated {
            return None;
        }
    }
    let arguments = arguments?;
    Some(Part::call(name?, arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned)))
}
