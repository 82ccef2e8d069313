//! How well a picked tool fits the user's words, beside the tools that were passed over.

use std::collections::BTreeSet;

use super::super::Turn;
use super::questions::changing_verb;
use super::sources::{Sources, words};
use super::{FILLERS, starts_with_one_of};
use crate::ToolCall;
use crate::model::ToolSpec;
use crate::text::snake_case;

/// How the name or the description of a tool that only reads begins: "Finds a member's id", or
/// "The film of a booking".
const READING_STARTS: &str = "a an check checks current fetch fetches find finds get gets how list \
    lists look looks lookup read reads retrieve retrieves returns search searches show shows the \
    what which";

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
    let Some(picked) = turn.functions.iter().find(|tool| tool.name() == call.name) else {
        return false;
    };
    let fits = |tool: &ToolSpec| {
        !shared_words(&prompt, tool, &tool.schema()["properties"].to_string()).is_empty()
    };
    !only_reads(picked) && !fits(picked) && turn.functions.iter().any(|other| fits(other))
}

fn only_reads(tool: &ToolSpec) -> bool {
    let starts = |text: &str| starts_with_one_of(text, READING_STARTS).is_some();
    let name = snake_case(tool.name());
    starts(&name) || (starts(tool.description()) && changing_verb(tool.name()).is_none())
}

/// The words of the message that are in the tool's name, in its description or in `more`.
fn shared_words(prompt: &str, tool: &ToolSpec, more: &str) -> BTreeSet<String> {
    let mut own = Sources::default();
    for text in [&snake_case(tool.name()), tool.description(), more] {
        own.add(text);
    }
    let is_telling = |word: &String| word.len() > 3 && !FILLERS.contains(&&**word);
    words(prompt).filter(is_telling).filter(|word| own.has_word(word)).collect()
}
