//! A question is no order. Made to pick from a list, a model with no tool training answers "Is the
//! flight late?" by cancelling it.

use super::super::Turn;
use super::sources::words;
use super::{is_among, starts_with_one_of};
use crate::ToolCall;
use crate::text::snake_case;

pub(super) const QUESTION_STARTS: &str =
    "what which who whose when where why how is are was were does did has";
const CHANGING_VERBS: &str = "approve archive assign ban block book buy cancel change charge clear close \
    create deactivate delete deploy disable disconnect dispatch drain drop edit enable erase freeze kill lock move \
    mute new pay publish purge reboot record refund reject remove rename renew reserve reset restart revoke sell \
    send set shut start stop submit suspend terminate transfer turn unlock unsubscribe update void wipe withdraw write";

pub(super) fn is_changing_verb(word: &str) -> bool {
    is_among(CHANGING_VERBS, word)
}

/// Whether the call would change something, though the user has only asked a question.
pub(in super::super) fn acts_on_question(call: &ToolCall, turn: &Turn<'_>) -> bool {
    let said: Vec<_> = words(&turn.prompt()).collect();
    let verb = starts_with_one_of(&snake_case(&call.name), CHANGING_VERBS);
    let is_question = said.first().is_some_and(|word| is_among(QUESTION_STARTS, word));
    let is_named = |verb: &str| said.iter().any(|word| word.starts_with(verb));
    is_question && verb.is_some_and(|verb| !is_named(&verb))
}
