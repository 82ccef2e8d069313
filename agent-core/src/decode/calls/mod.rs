//! Reads tool calls that a model wrote as text, in the syntaxes of the open families.

mod arguments;
mod syntax;

use std::sync::Arc;

use super::reasoning::{closes_reasoning, without_reasoning};
use super::{Json, parse_prefix};
use crate::Part;
use crate::model::{ToolSpec, is_output_tool};

/// What begins a call, or a list of calls, and is nothing else.
const OPENINGS: [&str; 28] = [
    "<tool_call>",
    "<tool_calls>",
    "<|tool_call|>",
    "<|tool_call>",
    "<TOOLCALL>",
    "[TOOL_CALLS]",
    "<|python_tag|>",
    "<|python_start|>",
    "<|tool_call_start|>",
    "<|tool_calls_section_begin|>",
    "<|tool_call_begin|>",
    "<｜tool▁calls▁begin｜>",
    "<｜tool▁call▁begin｜>",
    "<｜DSML｜function_calls>",
    "<｜DSML｜tool_calls>",
    "<minimax:tool_call>",
    "<seed:tool_call>",
    "<longcat_tool_call>",
    "<function_call>",
    "<function_calls>",
    "<start_function_call>",
    "<|START_ACTION|>",
    "<|action_start|><|plugin|>",
    "<|start|>assistant",
    // These are the start of the call itself.
    "<function=",
    "<invoke name=",
    "<|channel|>commentary to=",
    "<|channel|>analysis to=",
];
const PARTS_OF_A_CALL: usize = 4;

/// What else may stand between calls, and after the last.
const PADDING: [&str; 29] = [
    "</tool_call>",
    "</tool_calls>",
    "<|/tool_call|>",
    "<tool_call|>",
    "</TOOLCALL>",
    "<|python_end|>",
    "<|tool_call_end|>",
    "<|tool_calls_section_end|>",
    "<｜tool▁call▁end｜>",
    "<｜tool▁calls▁end｜>",
    "</｜DSML｜function_calls>",
    "</｜DSML｜tool_calls>",
    "</minimax:tool_call>",
    "</seed:tool_call>",
    "</longcat_tool_call>",
    "</function_call>",
    "</function_calls>",
    "<end_function_call>",
    "<|END_ACTION|>",
    "<|action_end|>",
    "<|call|>",
    "<|end|>",
    "<|eom_id|>",
    "<|im_end|>",
    "</s>",
    "```json",
    "```",
    ",",
    ";",
];

/// Where the first markup of a call starts.
pub(crate) fn find_markup(text: &str) -> Option<usize> {
    let mut starts = memchr::memchr2_iter(b'<', b'[', text.as_bytes());
    starts.find(|at| OPENINGS.iter().any(|opening| text[*at..].starts_with(opening)))
}

/// The calls at the start of `text`, and what follows them. `None` if there is none.
pub(crate) fn read_calls<'a>(
    text: &'a str,
    tools: &[Arc<ToolSpec>],
) -> Option<(Vec<Part>, &'a str)> {
    let mut calls = Vec::new();
    let mut rest = skip_padding(text);
    while let Some((more, after)) = syntax::read_any(rest, tools) {
        calls.extend(more);
        rest = skip_padding(after);
    }
    (!calls.is_empty()).then_some((calls, rest))
}

/// The calls of output tools that a reply wrote as text. They run nothing, so any model's are read.
pub(crate) fn read_output_calls(text: &str, tools: &[Arc<ToolSpec>]) -> Option<Vec<Part>> {
    let text = without_reasoning(text)?;
    let start = find_markup(text).into_iter().chain(text.find(['{', '['])).min()?;
    let (calls, rest) = read_calls(&text[start..], tools)?;
    let are_outputs = calls.iter().filter_map(Part::as_call).all(|call| is_output_tool(&call.name));
    let is_quoted = super::prose::has_denial(&text[..start]) || super::prose::has_denial(rest);
    (are_outputs && !is_quoted && !rest.contains(['{', '[']) && !closes_reasoning(rest))
        .then_some(calls)
}

fn skip_padding(mut text: &str) -> &str {
    let padding = || OPENINGS[..OPENINGS.len() - PARTS_OF_A_CALL].iter().chain(&PADDING);
    loop {
        text = text.trim_start();
        match padding().find_map(|padding| text.strip_prefix(padding)) {
            Some(rest) => text = rest,
            None => return text,
        }
    }
}

/// The JSON value at the start of `text`, and what follows it.
fn json_at(text: &str) -> Option<(Json<'_>, &str)> {
    let (value, length) = parse_prefix(text).ok()?;
    Some((value, &text[length..]))
}
