//! How well a picked tool fits the user's words, beside the tools that were passed over.

use std::collections::BTreeSet;

use super::super::Turn;
use super::questions::is_changing_verb;
use super::sources::{Sources, words};
use super::{FILLERS, is_among, starts_with_one_of};
use crate::ToolCall;
use crate::model::ToolSpec;
use crate::schema::properties;
use crate::text::snake_case;

/// How the name or the description of a tool that only reads begins: "Finds a member's id", or
/// "The film of a booking".
const READING_STARTS: &str = "a an check checks fetch fetches find finds get gets list lists locate \
    locates look looks lookup read reads retrieve retrieves returns search searches show shows the";
/// How only the description of a fact begins: "How many seats are left".
const FACT_STARTS: &str = "current how number what which";
/// How the name of a tool that gives a fact may end, though it starts with a verb.
const FACT_NOUNS: &str =
    "count details fee history info log policy price rate search state status summary";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in super::super) enum Fit {
    /// Another tool has every word that this one shares with the message, and more.
    Worse,
    /// The words do not tell it from some other tool.
    Open,
    /// Against each other tool, it has a word of the message that the other lacks.
    Better,
}

pub(in super::super) fn fit(call: &ToolCall, turn: &Turn<'_>) -> Fit {
    let prompt = turn.prompt();
    let shared = |tool: &ToolSpec| shared_words(&prompt, tool, "");
    let (picked, others): (Vec<_>, Vec<_>) =
        turn.functions.iter().partition(|tool| tool.name() == call.name);
    let picked = picked.first().map(|tool| shared(tool)).unwrap_or_default();
    let against = |other: BTreeSet<String>| match other.is_superset(&picked) {
        false => Fit::Better,
        true if other == picked => Fit::Open,
        true => Fit::Worse,
    };
    others.into_iter().map(|tool| against(shared(tool))).min().unwrap_or(Fit::Better)
}

/// Whether a tool that may change something has no word of the message, though another tool has. A
/// model that is asked to give a student a detention may withdraw the student.
pub(super) fn acts_in_place_of_another(call: &ToolCall, turn: &Turn<'_>) -> bool {
    let prompt = turn.prompt();
    let Some(picked) = turn.function(&call.name) else {
        return false;
    };
    let fits = |tool: &ToolSpec| {
        !shared_words(&prompt, tool, &tool.schema()["properties"].to_string()).is_empty()
    };
    !only_reads(picked) && !fits(picked) && turn.functions.iter().any(|other| fits(other))
}

/// Whether a tool that says that it changes something has no word of the message. A model that is
/// told "That's all for today" may close the account.
pub(super) fn changes_with_no_word(call: &ToolCall, turn: &Turn<'_>) -> bool {
    let Some(tool) = turn.function(&call.name) else { return false };
    let (prompt, name) = (turn.prompt(), snake_case(tool.name()));
    let is_named = words(&prompt).any(|word| words(&name).any(|own| own == word));
    tells_of_a_change(tool) && !is_named && shared_words(&prompt, tool, "").is_empty()
}

pub(super) fn only_reads(tool: &ToolSpec) -> bool {
    let starts = |text: &str| starts_with_one_of(text, READING_STARTS).is_some();
    // A description can mislead: `return_to_sender` "returns a parcel".
    let seems_to_read = starts(&snake_case(tool.name()))
        || (starts(tool.description()) && is_named_after_a_thing(tool))
        || starts_with_one_of(tool.description(), FACT_STARTS).is_some();
    seems_to_read && !tells_of_a_change(tool)
}

/// As `delete_file`, `find_or_create`, `check_in` and "A tool that deletes a file" do.
fn tells_of_a_change(tool: &ToolSpec) -> bool {
    let name = snake_case(tool.name());
    let is_check_in =
        name.starts_with("check_") && words(&name).any(|word| is_among("in out", &word));
    let described: Vec<_> = words(tool.description()).collect();
    let later_verbs =
        described.array_windows().filter(|[before, _]| is_among("that then and", before));
    let mut verbs = described.first().into_iter().chain(later_verbs.map(|[_, verb]| verb));
    is_check_in
        || words(&name).next().is_some_and(|verb| is_changing_verb(&verb))
        || name.contains("_and_")
        || name.contains("_or_")
        || verbs.any(|verb| is_changing_verb(verb.trim_end_matches('s')))
}

/// The verb in the name of a tool that plainly changes something. `refund_status`, the "refund
/// status of an order", has none.
pub(super) fn action_of(tool: &ToolSpec) -> Option<String> {
    let name: Vec<_> = words(&snake_case(tool.name())).collect();
    let described: Vec<_> = words(tool.description()).collect();
    let (first, last) = (name.first()?, name.last()?);
    // "Refunds an order" and "Refund the order" act, but "Refunds of an order" does not.
    let acts_at = |place: usize| match &described[place..] {
        [verb, next, ..] if is_changing_verb(verb) => is_among("a an the", next),
        [verb, next, ..] => {
            verb.strip_suffix('s').is_some_and(is_changing_verb) && !is_among("for in of", next)
        }
        _ => false,
    };
    let mut verb_places = (0..described.len())
        .filter(|place| *place < 2 || is_among("that then and", &described[place - 1]));
    let repeats_name = described.first().is_some_and(|word| word.starts_with(first))
        && is_changing_verb(first)
        && !is_among(FACT_NOUNS, last);
    let acts = (verb_places.any(acts_at) || repeats_name) && !is_among(READING_STARTS, first);
    acts.then(|| name.iter().find(|word| is_changing_verb(word)).unwrap_or(first).clone())
}

/// Whether the name starts with a noun, as `booking_info` does. It does if that word is in a
/// parameter's name, or follows an article in the description.
fn is_named_after_a_thing(tool: &ToolSpec) -> bool {
    let Some(first) = words(&snake_case(tool.name())).next() else { return false };
    let thing = first.strip_suffix('s').unwrap_or(&first);
    let is_in = |name: &str| words(&snake_case(name)).any(|word| word == first || word == thing);
    let described: Vec<_> = words(tool.description()).collect();
    let is_noun = properties(tool.schema()).any(|(name, _)| is_in(name))
        || described.array_windows().any(|[one, next]| is_among("a an the", one) && *next == first);
    is_noun && !words(&snake_case(tool.name())).any(|word| is_changing_verb(&word))
}

/// The words of the message that are in the tool's name, in its description or in `more`.
pub(super) fn shared_words(prompt: &str, tool: &ToolSpec, more: &str) -> BTreeSet<String> {
    let mut own = Sources::default();
    for text in [&snake_case(tool.name()), tool.description(), more] {
        own.add(text);
    }
    let is_telling = |word: &String| word.len() > 3 && !FILLERS.contains(&&**word);
    words(prompt).filter(is_telling).filter(|word| own.has_word(word)).collect()
}
