//! Finds the values that a small model has made up: ids, amounts and names that occur nowhere in
//! the conversation.
//!
//! Asked to "delete the file", such a model does not ask which. It deletes `/home/user/report.pdf`.

mod articles;
mod durations;
mod fit;
mod links;
mod numbers;
mod orders;
mod questions;
mod sources;
mod values;

pub(super) use durations::converted_duration;
pub(super) use fit::{Fit, fit};
pub(super) use links::{Missing, finds, next_look_ups, to_be_found};
pub(super) use orders::is_unordered;
pub(super) use questions::acts_on_question;
use sources::{Sources, words};
pub(super) use values::Invented;
use values::{Check, Depth};

use super::Turn;
use crate::decode::{Json, parse_whole};
use crate::model::{Finish, Response, ToolSpec};
use crate::text::snake_case;
use crate::{Message, ToolCall, ToolResult};

const NOT_RUN: &str = "Not run. The user did not give the ";
/// Words that stand in for a value, alone or with the parameter's own name.
const FILLERS: [&str; 23] = [
    "a", "an", "the", "this", "that", "me", "my", "your", "their", "some", "id", "name", "number",
    "to", "of", "unknown", "none", "null", "not", "found", "n", "error", "example",
];

/// Sends the reply back if one of its calls has a made-up argument, or was not ordered.
pub(super) fn check_calls(response: &mut Response, turn: &Turn<'_>) {
    if response.finish != Finish::Stop || response.calls().next().is_none() {
        return;
    }
    if response.calls().any(|call| is_unordered(call, turn)) {
        response.finish = Finish::SentBack(not_asked_for());
        return;
    }
    // Most values come from the user or the latest result, so a long past is seldom read.
    let invented = in_calls(response, turn, 1).and_then(|_| in_calls(response, turn, usize::MAX));
    if let Some(Invented { name, is_required, .. }) = invented {
        let cure = if is_required { "Ask the user for it" } else { "Call again without it" };
        response.finish = Finish::SentBack(format!("{NOT_RUN}{name}. {cure}."));
    }
}

/// An argument that neither the user nor the `latest` messages have given.
fn in_calls(response: &Response, turn: &Turn<'_>, latest: usize) -> Option<Invented> {
    let sources = Sources::of_latest(turn, latest)?;
    response.calls().find_map(|call| {
        let spec = turn.function(&call.name)?;
        let mut check = Check::of_call(&sources, spec.name());
        check.fields(&parse_whole(&call.arguments)?, spec.schema());
        check.found.into_iter().next()
    })
}

/// Sends back a first call for which the user has given neither a word of the tool nor an argument.
/// Such arguments come from the instructions, and answer small talk with an action. The same goes
/// for an action that the user's words fit less than another.
pub(super) fn check_relevance(response: &mut Response, turn: &Turn<'_>) {
    let is_unasked = |call: &ToolCall| {
        let has_arguments =
            parse_whole(&call.arguments).is_some_and(|all| !all.entries().is_empty());
        let is_unrelated = match has_arguments {
            true => !is_about_prompt(call, turn),
            false => {
                fit::changes_with_no_word(call, turn) || orders::answers_a_greeting(call, turn)
            }
        };
        is_unrelated || fit::acts_in_place_of_another(call, turn)
    };
    // Later in a conversation, a mere "yes" can ask for a call.
    let is_first_message = turn.request.messages().len() == 1;
    if is_first_message && response.finish == Finish::Stop && response.calls().any(is_unasked) {
        response.finish = Finish::SentBack(not_asked_for());
    }
}

fn not_asked_for() -> String {
    format!("{NOT_RUN}order to do that. Reply to the user.")
}

pub(super) fn is_look_up(call: &ToolCall, turn: &Turn<'_>) -> bool {
    turn.function(&call.name).is_some_and(fit::only_reads)
}

pub(super) fn is_refusal(result: &ToolResult) -> bool {
    result.is_error && result.content.starts_with(NOT_RUN)
}

/// The fields of an output that are made up.
///
/// A required field may be a judgement or a count, so it is looked at only where a tool's facts are
/// missing, or where nothing that was to be extracted is in the text.
pub(super) fn in_output(value: &Json<'_>, output: &ToolSpec, turn: &Turn<'_>) -> Vec<Invented> {
    // An output that is only picked from lists is a judgement throughout.
    let sources = Sources::of(turn).filter(|_| !super::output::is_choice(output.schema()));
    let Some(mut sources) = sources else { return Vec::new() };
    let required = match turn.functions.is_empty() {
        false if turn.has_failed() => Depth::Names,
        false if !turn.has_returned() => Depth::Ids,
        _ => Depth::Nothing,
    };
    // What the model has said in prose is its own answer, which the output only puts in order.
    let remarks =
        turn.since_prompt().iter().filter(|message| matches!(message, Message::Assistant { .. }));
    remarks
        .map(Message::as_text)
        .filter(|text| super::is_prose(text))
        .for_each(|text| sources.add(&text));
    let check = |required| {
        let mut check = Check::of_output(&sources, required);
        check.fields(value, output.schema());
        check
    };
    // Asked to extract a reading from a text with none, a model writes a usual one.
    let instructed: Vec<_> = words(turn.request.instructions()).collect();
    let is_extraction = instructed.iter().any(|word| word.starts_with("extract"));
    let as_extracted = is_extraction.then(|| check(Depth::Names));
    let check =
        as_extracted.filter(|check| !check.has_true_value).unwrap_or_else(|| check(required));
    let mut found = check.found;
    // What is to be extracted is copied. Only a sum, or a field that the instructions name, is not.
    for field in found.iter_mut().filter(|_| is_extraction) {
        let is_named = words(&snake_case(&field.name)).any(|word| instructed.contains(&word));
        field.may_be_worked_out &= is_named || field.value.parse::<f64>().is_ok();
    }
    found
}

/// Whether the user's message has a word of the tool's name or description, or of the call's
/// arguments.
pub(super) fn is_about_prompt(call: &ToolCall, turn: &Turn<'_>) -> bool {
    let Some(sources) = Sources::of_users(turn) else { return true };
    let spec = turn.function(&call.name);
    let texts = [&*call.name, spec.map_or("", |spec| spec.description()), &call.arguments];
    let is_telling = |word: &String| {
        // Any "first" or "one" would give a 1.
        let is_number = word.starts_with(char::is_numeric) && word != "1";
        !FILLERS.contains(&&**word) && (word.len() > 2 || is_number)
    };
    texts.into_iter().flat_map(words).filter(is_telling).any(|word| sources.has_word(&word))
}

/// Whether JSON that was cut off had run away inside a made-up id or amount.
pub(super) fn ends_in_invention(json: &str, turn: &Turn<'_>) -> bool {
    let last = words(json).last().filter(|word| word.len() > 20);
    last.zip(Sources::of(turn)).is_some_and(|(word, sources)| !sources.has_word(&word))
}

/// The first word of `text`, if it is among `all`.
fn starts_with_one_of(text: &str, all: &str) -> Option<String> {
    words(text).next().filter(|word| is_among(all, word))
}

fn is_among(all: &str, word: &str) -> bool {
    all.split(' ').any(|known| known == word)
}
