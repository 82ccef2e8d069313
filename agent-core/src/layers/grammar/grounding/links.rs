//! Tells from their words where one tool gives what another takes.

use super::super::Turn;
use super::fit::{only_reads, shared_words};
use super::sources::{Sources, words};
use super::values::{Check, is_address, wants_id, wants_label};
use super::{FILLERS, is_about_prompt, is_among};
use crate::decode::{Json, parse_whole};
use crate::model::ToolSpec;
use crate::schema::{is_required, properties};
use crate::text::snake_case;
use crate::{ToolCall, ToolResult};

/// What has to be looked up before a call can be made.
pub(in super::super) enum Missing<'a> {
    /// The user has not given this parameter.
    Parameter(&'a str),
    /// The user has given `code`, but it is for the parameter `key` of a look-up.
    Link { key: &'a str, code: String },
}

pub(in super::super) fn to_be_found<'a>(
    call: &ToolCall,
    turn: &'a Turn<'_>,
) -> Option<Missing<'a>> {
    let (tool, arguments) = (turn.function(&call.name)?, parse_whole(&call.arguments)?);
    required(tool).find_map(|name| {
        let finders = turn.functions.iter().filter(|finder| gives(finder, tool, name));
        let finders = finders.filter(|finder| leads_on(finder, tool));
        let keys: Vec<_> = finders.flat_map(|finder| required(finder)).collect();
        let value = arguments.get(name).filter(|_| !keys.is_empty())?.to_plain();
        let is_of_other_kind =
            (wants_id(name) || wants_label(name)) && keys.iter().any(|key| looks_like(key, &value));
        let has_source = turn.functions.iter().any(|other| is_named_source(other, tool, name));
        let is_no_id = has_source && wants_id(name) && !value.contains(char::is_numeric);
        if is_of_other_kind || is_no_id || is_invented(name, &arguments, tool, turn) {
            return Some(Missing::Parameter(name));
        }
        let own_words = [&snake_case(tool.name()), " ", &snake_case(name)].concat();
        let prompt = turn.prompt();
        let is_own =
            is_short_for(&value, &own_words) || is_introduced_as(&own_words, &value, &prompt, "");
        let key = keys.into_iter().find(|key| {
            is_introduced_as(key, &value, &prompt, &own_words)
                || (wants_id(key) && is_short_for(&value, key) && !is_own)
        })?;
        Some(Missing::Link { key, code: value })
    })
}

fn is_invented(name: &str, arguments: &Json<'_>, tool: &ToolSpec, turn: &Turn<'_>) -> bool {
    let Some(sources) = Sources::of(turn) else { return false };
    let mut check = Check::of_call(&sources, tool.name());
    check.fields(arguments, tool.schema());
    check.found.iter().any(|found| found.name == name)
}

/// Whether the call looks up a parameter of `wanted`, by something more than the kind of thing that
/// is meant.
pub(in super::super) fn finds(call: &ToolCall, wanted: &str, turn: &Turn<'_>) -> bool {
    let (Some(sources), Some(arguments)) = (Sources::of(turn), parse_whole(&call.arguments)) else {
        return false;
    };
    let mut values = arguments.entries().iter().map(|(_, value)| value.to_plain());
    let tools = turn.function(&call.name).zip(turn.function(wanted));
    tools.is_some_and(|(tool, wanted)| required(wanted).any(|name| gives(tool, wanted, name)))
        && is_about_prompt(call, turn)
        && values.any(|value| sources.has_text(&value) && !sources.is_kind(&value))
}

/// The look-ups that take something from this result, and either have a word of the user's that no
/// call has dealt with, or are what the model `wanted` to call at first.
pub(in super::super) fn next_look_ups<'a>(
    latest: &ToolResult,
    wanted: Option<&str>,
    turn: &'a Turn<'_>,
) -> Vec<&'a str> {
    let Some(giver) = turn.function(&latest.name) else { return Vec::new() };
    let is_called = |tool: &ToolSpec| turn.results().any(|result| result.name == tool.name());
    let (called, open): (Vec<_>, Vec<_>) = turn.functions.iter().partition(|tool| is_called(tool));
    let (prompt, returned) = (turn.prompt(), telling_words(&latest.content));
    let is_given = |name: &str| is_finder(giver, name) || mentions(&returned, name);
    let mut settled = shared_words(&prompt, giver, &latest.content);
    settled.extend(called.iter().flat_map(|tool| shared_words(&prompt, tool, "")));
    let is_due = |tool: &ToolSpec| {
        wanted == Some(tool.name()) || !shared_words(&prompt, tool, "").is_subset(&settled)
    };
    open.into_iter()
        .filter(|tool| leads_on(giver, tool) && required(tool).any(is_given))
        .filter(|tool| only_reads(tool) && is_due(tool))
        .map(|tool| tool.name())
        .collect()
}

/// Whether `finder` looks up a parameter of `tool`.
fn gives(finder: &ToolSpec, tool: &ToolSpec, parameter: &str) -> bool {
    is_finder(finder, parameter) || is_named_source(finder, tool, parameter)
}

/// Whether the parameter's description names the look-up: "As returned by list_records".
fn is_named_source(finder: &ToolSpec, tool: &ToolSpec, parameter: &str) -> bool {
    let description = tool.schema()["properties"][parameter]["description"].as_str();
    let mut names =
        description.unwrap_or_default().split(|c: char| !c.is_alphanumeric() && c != '_');
    names.any(|name| name == finder.name()) && only_reads(finder)
}

/// Whether the tool is a look-up that speaks of the parameter, and does not take it.
fn is_finder(tool: &ToolSpec, parameter: &str) -> bool {
    let about = format!("{} {}", snake_case(tool.name()), tool.description());
    only_reads(tool) && !takes(tool, parameter) && mentions(&telling_words(&about), parameter)
}

/// Whether the tools are about different things. Of one thing, a look-up tells the rent that it has,
/// and not the rent that the user wants to set.
fn leads_on(first: &ToolSpec, second: &ToolSpec) -> bool {
    required(second).all(|name| !takes(first, name))
}

/// Whether the user has called the value by a word of `key`, as in "ride R-17", and by none of
/// `own_words`.
fn is_introduced_as(key: &str, value: &str, prompt: &str, own_words: &str) -> bool {
    let Some((before, _)) = prompt.split_once(value) else { return false };
    telling_words(before).pop().is_some_and(|label| {
        telling_words(key).contains(&label) && !telling_words(own_words).contains(&label)
    })
}

/// Whether the letters before a code's digits stand for a word of `name`, as those of `CLM-60233` do
/// for "claim".
fn is_short_for(code: &str, name: &str) -> bool {
    let mut pieces = words(code);
    let (Some(letters), Some(digits)) = (pieces.next(), pieces.next()) else { return false };
    let stands_for = |word: &String| {
        let mut rest = word.chars();
        word.chars().next() == letters.chars().next()
            && letters.chars().all(|letter| rest.any(|own| own == letter))
    };
    letters.len() > 1
        && digits.starts_with(char::is_numeric)
        && telling_words(name).iter().any(stands_for)
}

/// Whether the value is an address or a name, and `key` takes one.
fn looks_like(key: &str, value: &str) -> bool {
    let key_is = |kinds: &str| words(&snake_case(key)).any(|word| is_among(kinds, &word));
    let is_name = value.starts_with(char::is_uppercase)
        && value.contains(char::is_lowercase)
        && !value.contains(char::is_numeric);
    (is_address(value) && key_is("email")) || (is_name && key_is("name title"))
}

fn mentions(said: &[String], parameter: &str) -> bool {
    let wanted = telling_words(parameter);
    !wanted.is_empty() && wanted.iter().all(|word| said.contains(word))
}

fn telling_words(text: &str) -> Vec<String> {
    words(&snake_case(text)).filter(|word| !FILLERS.contains(&&**word)).collect()
}

fn takes(tool: &ToolSpec, parameter: &str) -> bool {
    properties(tool.schema()).any(|(name, _)| name == parameter)
}

fn required(tool: &ToolSpec) -> impl Iterator<Item = &str> {
    let names = properties(tool.schema()).map(|(name, _)| &**name);
    names.filter(|name| is_required(tool.schema(), name))
}
