//! To ask about an action, or to rule it out, is not to order it. A small model answers "Was the
//! invoice voided?" by voiding it.
//!
//! Only plain English cases count. Where a message may hold an order, the model decides.

use super::super::Turn;
use super::fit::action_of;
use super::is_among;
use super::questions::{QUESTION_STARTS, is_changing_verb};
use super::sources::{BEFORE_A_KIND, words};
use crate::ToolCall;
use crate::model::Answer;
use crate::text::snake_case;

type Clause = Vec<String>;

/// In words. Each use of a verb is judged by its whole clause, so a longer one is cut up.
const LONGEST_CLAUSE: usize = 100;
/// Words at the start of a clause that say nothing.
const PLEASANTRIES: &str = "also and btw hello hey hi ok okay so thank thanks";
/// With one of these, a question may be a request: "Are you able to remove it?"
const REQUEST_WORDS: &str = "able ahead chance get mind need please possible then want way";
/// With one of these, a ban leaves room for the action: "Don't restart it unless it is down."
const EXCEPTIONS: &str = "except instead unless until";
/// What ends just before a verb that is ruled out or put off. Words have no apostrophes.
const BANS: &str = "don t, dont, do not, never, no need, don t need, do not need, hold off, \
    before i, before we, i might, thinking, considering";
/// What may stand between a ban and its verb.
const LINKING_WORDS: &str = "about actually ever of on or to want you";

/// Whether the call would change something that the user has ruled out, or has only asked about.
pub(in super::super) fn is_unordered(call: &ToolCall, turn: &Turn<'_>) -> bool {
    let Some(verb) = turn.function(&call.name).and_then(action_of) else { return false };
    let said = clauses(&turn.prompt());
    let uses = uses_of(&verb, &said);
    let is_required =
        matches!(turn.request.answer(), Answer::Required(names) if names.contains(&call.name));
    if is_required || uses.contains(&Use::Order) {
        return false;
    }
    if uses.contains(&Use::Ban) {
        let is_exception = |clause: &Clause| clause[0] == "only" || has_one_of(clause, EXCEPTIONS);
        return !said.iter().any(is_exception);
    }
    // "Is 4B free? Put me down for it" orders in other words than the tool's.
    let is_only_asked = uses.contains(&Use::Question)
        || (!said.is_empty() && said.iter().all(|one| is_question(one)));
    is_only_asked && !said.iter().any(may_request) && !is_instructed(&verb, call, turn)
}

/// Whether the user has only said hello, and the instructions have no word of the tool's name.
pub(super) fn answers_a_greeting(call: &ToolCall, turn: &Turn<'_>) -> bool {
    let prompt = turn.prompt();
    let is_greeting = words(&prompt).next().is_some() && clauses(&prompt).is_empty();
    let name = snake_case(&call.name);
    let is_named = words(turn.request.instructions())
        .any(|word| word.len() > 3 && words(&name).any(|own| own == word));
    is_greeting && !is_named
}

/// Whether the instructions call for the action, as "For each problem, open a ticket" does.
fn is_instructed(verb: &str, call: &ToolCall, turn: &Turn<'_>) -> bool {
    let (instructions, name) = (turn.request.instructions(), snake_case(&call.name));
    let is_standing_order = |sentence: &str| {
        let sentence: Vec<_> = words(sentence).collect();
        let is_about_tool = words(&name).any(|word| sentence.contains(&word));
        has_one_of(&sentence, "always each every whenever") && is_about_tool
    };
    uses_of(verb, &clauses(instructions)).contains(&Use::Order)
        || instructions.split(['.', '\n']).any(is_standing_order)
}

#[derive(PartialEq)]
enum Use {
    Order,
    Question,
    Ban,
}

fn uses_of(verb: &str, clauses: &[Clause]) -> Vec<Use> {
    let stem = verb.trim_end_matches('e');
    let use_at = |clause: &[String], place: usize| {
        let (before, ending) = (&clause[..place], clause[place].strip_prefix(stem)?);
        // The last letter may be doubled, as in "cancelled".
        let ending = ending.strip_prefix(stem.chars().last()?).unwrap_or(ending);
        let is_noun = before.last().is_some_and(|word| is_among(BEFORE_A_KIND, word));
        match ending {
            "ed" if is_question(clause) => Some(Use::Question),
            "ed" => Some(Use::Order),
            "" | "e" | "ing" if is_noun => None,
            "" | "e" | "ing" if ends_in_ban(before) => Some(Use::Ban),
            // "Is it possible to renew it?" has neither word.
            "" | "e" | "ing"
                if is_question(clause) && has_one_of(before, "cost did happens safe should") =>
            {
                Some(Use::Question)
            }
            "" | "e" | "ing" => Some(Use::Order),
            _ => None,
        }
    };
    let uses = clauses
        .iter()
        .flat_map(|clause| (0..clause.len()).filter_map(move |place| use_at(clause, place)));
    uses.collect()
}

/// The words of each clause, none of which is empty.
fn clauses(text: &str) -> Vec<Clause> {
    // A dot inside `a.log` ends no clause.
    let pieces = text.split_inclusive(char::is_whitespace);
    let mut clauses = vec![Clause::new()];
    for piece in pieces {
        let clause = clauses.last_mut().expect("there is one from the start");
        for word in words(piece).take(LONGEST_CLAUSE) {
            if !clause.is_empty() || !is_among(PLEASANTRIES, &word) {
                clause.push(word);
            }
        }
        let has_stop = piece.trim_end_matches(' ').ends_with(['.', ',', ';', ':', '!', '?', '\n']);
        if has_stop || clause.len() >= LONGEST_CLAUSE {
            clauses.push(Clause::new());
        }
    }
    clauses.retain(|clause| !clause.is_empty());
    clauses
}

fn is_question(clause: &[String]) -> bool {
    let [first, second, ..] = clause else { return false };
    let is_direct = is_among(QUESTION_STARTS, first)
        || (first == "should" && is_among("i we", second))
        || (first == "have" && is_among("i they we you", second));
    let is_indirect = clause
        .array_windows()
        .any(|[verb, next]| is_among("check know me see", verb) && is_among("if whether", next));
    // "How about Friday?" and "Why don't you?" are proposals.
    (is_direct && !is_among("about don not", second)) || is_indirect
}

fn may_request(clause: &Clause) -> bool {
    let is_follow_up = clause.array_windows().any(|[one, next]| {
        matches!((&**one, &**next), ("if", "not" | "so") | ("do", "it") | ("you", "can"))
    });
    is_follow_up || has_one_of(clause, REQUEST_WORDS)
}

fn ends_in_ban(before: &[String]) -> bool {
    // One ban can cover several verbs: "Do not cancel or refund it."
    let is_link = |word: &&String| is_among(LINKING_WORDS, word) || is_changing_verb(word);
    let before = &before[..before.len() - before.iter().rev().take_while(is_link).count()];
    let ends_in = |ban: &str| before.iter().rev().take(ban.split(' ').count()).eq(ban.rsplit(' '));
    // "Why don't you cancel it?" and "If you don't cancel it, I will" ask for the action.
    BANS.split(", ").any(ends_in) && !is_among("if why", &before[0])
}

fn has_one_of(words: &[String], all: &str) -> bool {
    words.iter().any(|word| is_among(all, word))
}
