//! One reader for each way to write a call. Each takes text that may start with one, and gives what
//! follows it too.

use std::sync::Arc;

use super::arguments::{self, Tags};
use super::json_at;
use crate::Part;
use crate::decode::Json;
use crate::model::ToolSpec;

type Read<'a, T> = Option<(T, &'a str)>;

pub(super) fn read_any<'a>(text: &'a str, tools: &[Arc<ToolSpec>]) -> Read<'a, Vec<Part>> {
    let single = || {
        let (call, rest) = function_tag(text, tools)
            .or_else(|| invoke_tag(text, tools))
            .or_else(|| harmony(text))
            .or_else(|| gemma(text))
            .or_else(|| name_first(text, tools))?;
        Some((vec![call], rest))
    };
    json(text).or_else(|| python(text)).or_else(single)
}

/// `{"name": "depth", "arguments": {…}}`, or a list of these.
fn json(text: &str) -> Read<'_, Vec<Part>> {
    let (value, rest) = text.starts_with(['{', '[']).then(|| json_at(text))??;
    let calls = match &value {
        Json::Array(items) => items.iter().map(json_call).collect::<Option<_>>()?,
        single => vec![json_call(single)?],
    };
    Some((calls, rest))
}

fn json_call(value: &Json<'_>) -> Option<Part> {
    if let Some(inner @ Json::Object(_)) = value.get("function") {
        return json_call(inner);
    }
    let (mut name, mut arguments) = (None, None);
    for (key, value) in value.entries() {
        let is_repeated = match &**key {
            "name" | "function" | "tool" | "tool_name" => name.replace(value.as_str()?).is_some(),
            "arguments" | "parameters" => arguments.replace(value).is_some(),
            "type" | "id" | "tool_call_id" => false,
            _ => return None,
        };
        if is_repeated {
            return None;
        }
    }
    let arguments = arguments?;
    Some(Part::call(name?, arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned)))
}

/// Llama and LFM: `[depth(lake="Orta"), …]`
fn python(text: &str) -> Read<'_, Vec<Part>> {
    let mut rest = text.strip_prefix('[')?;
    let mut calls = Vec::new();
    loop {
        let (name, after) = name_at(rest.trim_start())?;
        let (arguments, after) = arguments::keywords(after.strip_prefix('(')?)?;
        calls.push(Part::call(name, arguments));
        match after.trim_start().strip_prefix(',') {
            Some(more) => rest = more,
            None => return Some((calls, after.trim_start().strip_prefix(']')?)),
        }
    }
}

/// Qwen: `<function=depth><parameter=lake>Orta</parameter></function>`. Llama has JSON between the
/// same tags.
fn function_tag<'a>(text: &'a str, tools: &[Arc<ToolSpec>]) -> Read<'a, Part> {
    let (name, rest) = name_at(text.strip_prefix("<function=")?)?;
    let rest = rest.strip_prefix('>')?.trim_start();
    let tags = Tags {
        before_key: "<parameter=",
        after_key: ">",
        before_value: "",
        after_value: "</parameter>",
    };
    let (arguments, rest) = object_at(rest).or_else(|| tags.read(rest, name, tools))?;
    Some((Part::call(name, arguments), rest.trim_start().strip_prefix("</function>")?))
}

/// MiniMax: `<invoke name="depth"><parameter name="lake">Orta</parameter></invoke>`. DeepSeek puts
/// a mark in each tag.
fn invoke_tag<'a>(text: &'a str, tools: &[Arc<ToolSpec>]) -> Read<'a, Part> {
    ["", "｜DSML｜"].iter().find_map(|mark| {
        let (name, rest) =
            name_at(text.strip_prefix('<')?.strip_prefix(mark)?.strip_prefix("invoke name=\"")?)?;
        let (before_key, after_value) =
            (&format!("<{mark}parameter name=\""), &format!("</{mark}parameter>"));
        let tags = Tags { before_key, after_key: ">", before_value: "", after_value };
        let (arguments, rest) = tags.read(rest.strip_prefix("\">")?, name, tools)?;
        Some((
            Part::call(name, arguments),
            rest.trim_start().strip_prefix(&format!("</{mark}invoke>"))?,
        ))
    })
}

/// gpt-oss: `<|channel|>commentary to=functions.depth <|constrain|>json<|message|>{…}`
fn harmony(text: &str) -> Read<'_, Part> {
    let rest = ["<|channel|>commentary", "<|channel|>analysis"]
        .iter()
        .find_map(|channel| text.strip_prefix(channel));
    let rest = rest.unwrap_or(text).trim_start();
    let (name, rest) = name_at(rest.strip_prefix("to=functions.")?)?;
    let (header, rest) = rest.split_once("<|message|>")?;
    let (arguments, rest) = object_at(rest).filter(|_| !header.contains('\n'))?;
    Some((Part::call(name, arguments), rest))
}

/// Gemma: `call:depth{lake:<|"|>Orta<|"|>}`
fn gemma(text: &str) -> Read<'_, Part> {
    let (name, rest) = name_at(text.strip_prefix("call:")?)?;
    let (arguments, rest) = arguments::with_quote_tokens(rest)?;
    Some((Part::call(name, arguments), rest))
}

/// Mistral: `depth[ARGS]{…}`. Kimi: `functions.depth:0<|tool_call_argument_begin|>{…}`. DeepSeek:
/// `depth<｜tool▁sep｜>{…}`. GLM:
/// `depth<arg_key>lake</arg_key><arg_value>Orta</arg_value></tool_call>`.
fn name_first<'a>(text: &'a str, tools: &[Arc<ToolSpec>]) -> Read<'a, Part> {
    let skip = |text: &'a str, prefix: &str| text.strip_prefix(prefix).unwrap_or(text).trim_start();
    let (name, rest) = name_at(skip(skip(text, "function<｜tool▁sep｜>"), "functions."))?;
    let call_id = rest.strip_prefix(':').or(rest.strip_prefix("[CALL_ID]"));
    let rest = call_id
        .map_or(rest, |id| id.trim_start_matches(|c: char| c.is_ascii_alphanumeric()))
        .trim_start();
    let separators = ["[ARGS]", "<|tool_call_argument_begin|>", "<｜tool▁sep｜>", "```json"];
    let tags = Tags {
        before_key: "<arg_key>",
        after_key: "</arg_key>",
        before_value: "<arg_value>",
        after_value: "</arg_value>",
    };
    let (arguments, rest) = object_at(separators.into_iter().fold(rest, skip)).or_else(|| {
        tags.read(rest, name, tools)
            .filter(|(_, rest)| rest.trim_start().starts_with("</tool_call>"))
    })?;
    Some((Part::call(name, arguments), rest))
}

pub(super) fn name_at(text: &str) -> Read<'_, &str> {
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c))?;
    (end > 0).then(|| text.split_at(end))
}

fn object_at(text: &str) -> Read<'_, String> {
    let (value, rest) = text.trim_start().starts_with('{').then(|| json_at(text))??;
    Some((value.to_string(), rest))
}
