//! To ask about an action, or to speak of one, is not to order it. A small model answers "Was the
//! invoice voided?" by voiding it.

use super::super::Turn;
use super::sources::{BEFORE_A_KIND, words};
use super::{is_among, starts_with_one_of};
use crate::ToolCall;
use crate::text::snake_case;

const OPEN_QUESTION_STARTS: &str = "what which who whose when where why how";
const YES_OR_NO_STARTS: &str = "is are was were does did has should";
/// What stands before a verb that is put off or only weighed.
const HESITATIONS: &str = "before considering might thinking whether without";
/// The `t` is that of "don't".
const NEGATIONS: &str = "dont never not t";
/// What may stand between those and the verb.
const LINKING_WORDS: &str = "about actually ever i of to want we you";
const CHANGING_VERBS: &str = "approve archive assign ban block book buy cancel change charge clear close \
    create delete disable drop edit enable erase freeze kill lock move new pay publish purge reboot refund reject \
    remove rename reserve reset restart revoke sell send set shut start stop submit suspend transfer turn unlock \
    update void wipe withdraw write";

pub(super) fn is_changing_verb(word: &str) -> bool {
    is_among(CHANGING_VERBS, word)
}

/// Whether the call would change something, though the user has only asked a question.
pub(in super::super) fn acts_on_question(call: &ToolCall, turn: &Turn<'_>) -> bool {
    let prompt = turn.prompt();
    let verb = starts_with_one_of(&snake_case(&call.name), CHANGING_VERBS);
    is_question(&words(&prompt).collect::<Vec<_>>())
        && verb.is_some_and(|verb| !is_ordered(&verb, &prompt))
}

/// Whether the text has the verb, and may mean it as an order.
pub(super) fn is_ordered(verb: &str, text: &str) -> bool {
    uses_of(verb, text).contains(&Use::Order)
}

/// Whether the text has the verb, but only to ask about it, to put it off or to forbid it.
pub(super) fn is_only_mentioned(verb: &str, text: &str) -> bool {
    let uses = uses_of(verb, text);
    uses.contains(&Use::Mention) && !uses.contains(&Use::Order)
}

#[derive(PartialEq)]
enum Use {
    Order,
    Mention,
}

fn uses_of(verb: &str, text: &str) -> Vec<Use> {
    let mut uses = Vec::new();
    for clause in text.split(['.', ',', ';', ':', '!', '?', '\n']) {
        let clause: Vec<_> = words(clause).collect();
        for place in (0..clause.len()).filter(|place| is_form_of(verb, &clause[*place])) {
            let is_mention = is_asked_about(&clause, place) || is_held_back(&clause[..place]);
            uses.push(if is_mention { Use::Mention } else { Use::Order });
        }
    }
    uses
}

fn is_form_of(verb: &str, word: &str) -> bool {
    word.starts_with(verb) || word.strip_suffix("ing") == Some(verb.trim_end_matches('e'))
}

fn is_question(clause: &[String]) -> bool {
    let [first, second, ..] = clause else { return false };
    // "How about Friday?" and "Why not?" are proposals.
    (is_among(OPEN_QUESTION_STARTS, first) || is_among(YES_OR_NO_STARTS, first))
        && !is_among("about not", second)
}

/// As in "Was it renewed?" and "Did we renew it?", but not in "Is it possible to renew it?".
fn is_asked_about(clause: &[String], place: usize) -> bool {
    let is_past = clause[place].ends_with("ed");
    // In "Did the order ship?" and "What is the estimated cost?", the word is no verb.
    let is_verb = place > 1 && !is_among(BEFORE_A_KIND, &clause[place - 1]);
    is_question(clause) && is_verb && (is_past || is_among("did should", &clause[0]))
}

/// Whether a verb that follows these words is put off or forbidden.
fn is_held_back(before: &[String]) -> bool {
    let mut before = before.iter().rev().skip_while(|word| is_among(LINKING_WORDS, word));
    let Some(nearest) = before.next() else { return false };
    // "If not, cancel it", "Why don't you cancel it?" and "I can't unlock it" ask for the action.
    let is_forbidding = !before.take(2).any(|word| is_among("can could couldn if why won", word));
    is_among(HESITATIONS, nearest) || (is_among(NEGATIONS, nearest) && is_forbidding)
}
