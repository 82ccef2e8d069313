//! Tells from their words where one tool gives what another takes.

use super::super::Turn;
use super::fit::{only_reads, shared_words};
use super::sources::{Sources, words};
use super::values::{Check, is_address, wants_id, wants_label};
use super::{FILLERS, is_among};
use crate::ToolCall;
use crate::decode::{Json, parse_whole};
use crate::model::{Response, ToolSpec};
use crate::schema::{is_required, properties};
use crate::text::snake_case;

/// A parameter of the reply's only call that the user has not given, and that a tool can look up.
pub(in super::super) fn to_be_found(response: &Response, turn: &Turn<'_>) -> Option<String> {
    let [call] = response.calls().collect::<Vec<_>>()[..] else { return None };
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
    let Some(sources) = Sources::of_users(turn) else { return false };
    let names_one = |value: &String| sources.has_text(value) && !sources.is_kind(value);
    turn.function(&call.name).is_some_and(|tool| is_finder(tool, parameter))
        && values(call).iter().any(names_one)
}

/// The tools that take something from the latest result, and have a word of the user's that no call
/// has dealt with.
pub(in super::super) fn next_tools<'a>(turn: &'a Turn<'_>) -> Vec<&'a str> {
    let Some([latest]) = turn.since_prompt().last().map(|last| last.results()) else {
        return Vec::new();
    };
    let Some(giver) = turn.function(&latest.name).filter(|_| !latest.is_error) else {
        return Vec::new();
    };
    let prompt = turn.prompt();
    let is_called = |tool: &ToolSpec| turn.results().any(|result| result.name == tool.name());
    let called = || turn.functions.iter().filter(|tool| is_called(tool));
    let has_news = |tool: &ToolSpec| {
        let own = shared_words(&prompt, tool, "");
        let settled = called().flat_map(|tool| shared_words(&prompt, tool, &latest.content));
        !own.is_subset(&settled.collect())
    };
    let is_given = |name: &str| is_finder(giver, name) || mentions(&latest.content, name);
    // The prompt is repeated for these, so an action must have been asked for by name, and its
    // target must not be a pick from a list.
    let is_ordered = |tool: &ToolSpec| {
        let verb = words(&snake_case(tool.name())).next();
        verb.is_some_and(|verb| words(&prompt).any(|word| word == verb))
            && !latest.content.contains(['[', '\n'])
    };
    let open = turn.functions.iter().filter(|tool| !is_called(tool) && leads_on(giver, tool));
    open.filter(|tool| only_reads(tool) || is_ordered(tool))
        .filter(|tool| required(tool).any(is_given) && has_news(tool))
        .map(|tool| tool.name())
        .collect()
}

/// Whether an argument comes from a result, and not from the user.
pub(in super::super) fn uses_result(call: &ToolCall, turn: &Turn<'_>) -> bool {
    let prompt = turn.prompt();
    let is_returned = |value: &str| turn.results().any(|result| result.content.contains(value));
    values(call).iter().any(|value| is_returned(value) && !prompt.contains(value))
}

/// Whether the tool is a look-up that speaks of the parameter, and does not take it.
fn is_finder(tool: &ToolSpec, parameter: &str) -> bool {
    let about = format!("{} {}", snake_case(tool.name()), tool.description());
    only_reads(tool) && !takes(tool, parameter) && mentions(&about, parameter)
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

fn mentions(text: &str, parameter: &str) -> bool {
    let (said, wanted) = (telling_words(text), telling_words(parameter));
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

fn values(call: &ToolCall) -> Vec<String> {
    let arguments = parse_whole(&call.arguments);
    arguments.iter().flat_map(Json::entries).map(|(_, value)| plain(value)).collect()
}

fn plain(value: &Json<'_>) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
