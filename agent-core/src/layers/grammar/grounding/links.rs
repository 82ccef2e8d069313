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

/// A parameter of the call that the user has not given, and that a tool can look up.
pub(in super::super) fn to_be_found(call: &ToolCall, turn: &Turn<'_>) -> Option<String> {
    let (tool, arguments) = (turn.function(&call.name)?, parse_whole(&call.arguments)?);
    let (prompt, sources) = (turn.prompt(), Sources::of(turn)?);
    let mut check = Check::of_call(&sources, tool.name());
    check.fields(&arguments, tool.schema());
    let is_to_be_found = |name: &&str| {
        let finders = turn.functions.iter().filter(|finder| is_finder(finder, name));
        let mut keys =
            finders.filter(|finder| leads_on(finder, tool)).flat_map(|finder| required(finder));
        let is_invented = check.found.iter().any(|found| found.name == *name);
        let value = arguments.get(name).map(plain).unwrap_or_default();
        let own_words = [&snake_case(tool.name()), " ", &snake_case(name)].concat();
        keys.any(|key| {
            is_invented
                || is_introduced_as(key, &value, &prompt, &own_words)
                || ((wants_id(name) || wants_label(name)) && looks_like(key, &value))
        })
    };
    required(tool).find(is_to_be_found).map(str::to_owned)
}

/// Whether the call looks the parameter up, by something more than the kind of thing that is meant.
pub(in super::super) fn finds(call: &ToolCall, parameter: &str, turn: &Turn<'_>) -> bool {
    let (Some(sources), Some(arguments)) = (Sources::of(turn), parse_whole(&call.arguments)) else {
        return false;
    };
    let mut values = arguments.entries().iter().map(|(_, value)| plain(value));
    turn.function(&call.name).is_some_and(|tool| is_finder(tool, parameter))
        && is_about_prompt(call, turn)
        && values.any(|value| sources.has_text(&value) && !sources.is_kind(&value))
}

/// The look-ups that take something from this result, and have a word of the user's that no call
/// has dealt with.
pub(in super::super) fn next_look_ups<'a>(latest: &ToolResult, turn: &'a Turn<'_>) -> Vec<&'a str> {
    let Some(giver) = turn.function(&latest.name) else { return Vec::new() };
    let is_called = |tool: &ToolSpec| turn.results().any(|result| result.name == tool.name());
    let (called, open): (Vec<_>, Vec<_>) = turn.functions.iter().partition(|tool| is_called(tool));
    let (prompt, returned) = (turn.prompt(), telling_words(&latest.content));
    let is_given = |name: &str| is_finder(giver, name) || mentions(&returned, name);
    let mut settled = shared_words(&prompt, giver, &latest.content);
    settled.extend(called.iter().flat_map(|tool| shared_words(&prompt, tool, "")));
    open.into_iter()
        .filter(|tool| leads_on(giver, tool) && required(tool).any(is_given))
        .filter(|tool| only_reads(tool) && !shared_words(&prompt, tool, "").is_subset(&settled))
        .map(|tool| tool.name())
        .collect()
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

fn plain(value: &Json<'_>) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
