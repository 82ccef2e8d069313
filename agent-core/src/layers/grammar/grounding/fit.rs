//! How well a picked tool fits the user's words, beside the tools that were passed over.

use std::collections::BTreeSet;

use super::super::Turn;
use super::FILLERS;
use super::sources::{Sources, words};
use crate::ToolCall;
use crate::model::ToolSpec;
use crate::text::snake_case;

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
    let is_telling = |word: &String| word.len() > 3 && !FILLERS.contains(&&**word);
    let shared = |tool: &ToolSpec| -> BTreeSet<String> {
        let mut own = Sources::default();
        own.add(&snake_case(tool.name()));
        own.add(tool.description());
        words(&prompt).filter(is_telling).filter(|word| own.has_word(word)).collect()
    };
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
