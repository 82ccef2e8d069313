//! Finds the values that a small model has made up: ids, amounts and names that occur nowhere in
//! the conversation.
//!
//! Asked to "delete the file", such a model does not ask which. It deletes `/home/user/report.pdf`.

mod articles;
mod fit;
mod numbers;
mod questions;
mod sources;

pub(super) use fit::{Fit, fit};
pub(super) use questions::acts_on_question;
use serde_json::Value;
use sources::{Sources, words};

use super::Turn;
use crate::decode::{Json, parse_whole};
use crate::model::{Finish, Response, ToolSpec};
use crate::schema::{is_nullable, is_required, list};
use crate::text::snake_case;
use crate::{Message, ToolCall, ToolResult};

const NOT_RUN: &str = "Not run. The user did not give the ";
/// Longer text is the model's to write, such as the body of a message.
const LONGEST_NAME: usize = 4;
/// Words in a parameter's name that say that it takes an id.
const ID_WORDS: [&str; 6] = ["id", "ids", "uuid", "sku", "ref", "reference"];
/// Words that stand in for a value, alone or with the parameter's own name.
const FILLERS: [&str; 23] = [
    "a", "an", "the", "this", "that", "me", "my", "your", "their", "some", "id", "name", "number",
    "to", "of", "unknown", "none", "null", "not", "found", "n", "error", "example",
];
/// What starts a text that stands for no value, such as "not given" or "N/A".
const NO_VALUE: [&str; 6] = ["unknown", "unspecified", "none", "null", "not", "n"];

pub(super) struct Invented {
    pub name: String,
    pub is_required: bool,
    /// It may be a sum or a judgement, which an id, an address or a placeholder never is.
    pub may_be_worked_out: bool,
    /// As JSON.
    pub value: String,
}

/// Sends the reply back if one of its calls has a made-up argument.
pub(super) fn check_calls(response: &mut Response, turn: &Turn<'_>) {
    if response.finish != Finish::Stop || response.calls().next().is_none() {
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
        let spec = turn.functions.iter().find(|spec| spec.name() == call.name)?;
        let mut check = Check {
            sources: &sources,
            tool: spec.name(),
            required: Depth::Names,
            optional: Depth::Ids,
            found: Vec::new(),
            has_true_value: false,
        };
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
        (has_arguments && !is_about_prompt(call, turn)) || fit::acts_in_place_of_another(call, turn)
    };
    // Later in a conversation, a mere "yes" can ask for a call.
    let is_first_message = turn.request.messages().len() == 1;
    if is_first_message && response.finish == Finish::Stop && response.calls().any(is_unasked) {
        response.finish =
            Finish::SentBack(format!("{NOT_RUN}order to do that. Reply to the user."));
    }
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
        let mut check = Check {
            sources: &sources,
            tool: "",
            required,
            optional: Depth::Names,
            found: Vec::new(),
            has_true_value: false,
        };
        check.fields(value, output.schema());
        check
    };
    // Asked to extract a reading from a text with none, a model writes a usual one.
    let is_extraction = words(turn.request.instructions()).any(|word| word.starts_with("extract"));
    let as_extracted = is_extraction.then(|| check(Depth::Names));
    as_extracted.filter(|check| !check.has_true_value).unwrap_or_else(|| check(required)).found
}

/// Whether the user's message has a word of the tool's name or description, or of the call's
/// arguments.
pub(super) fn is_about_prompt(call: &ToolCall, turn: &Turn<'_>) -> bool {
    let Some(sources) = Sources::of_users(turn) else { return true };
    let spec = turn.functions.iter().find(|spec| spec.name() == call.name);
    let texts = [&*call.name, spec.map_or("", |spec| spec.description()), &call.arguments];
    let is_telling = |word: &String| {
        !FILLERS.contains(&&**word) && (word.len() > 2 || word.starts_with(char::is_numeric))
    };
    texts.into_iter().flat_map(words).filter(is_telling).any(|word| sources.has_word(&word))
}

/// Whether JSON that was cut off had run away inside a made-up id or amount.
pub(super) fn ends_in_invention(json: &str, turn: &Turn<'_>) -> bool {
    let last = words(json).last().filter(|word| word.len() > 20);
    last.zip(Sources::of(turn)).is_some_and(|(word, sources)| !sources.has_word(&word))
}

/// The first word of the tool's name, if it is one of `verbs`.
fn verb_among(call: &ToolCall, verbs: &str) -> Option<String> {
    words(&snake_case(&call.name)).next().filter(|verb| is_among(verbs, verb))
}

fn is_among(all: &str, word: &str) -> bool {
    all.split(' ').any(|known| known == word)
}

fn wants_id(name: &str) -> bool {
    words(&snake_case(name)).any(|word| ID_WORDS.contains(&&*word))
}

/// Whether a name such as `asset_tag` asks for the label of one thing.
fn wants_label(name: &str) -> bool {
    snake_case(name).rsplit_once('_').is_some_and(|(_, last)| is_among("tag serial number", last))
}

fn is_address(text: &str) -> bool {
    let parts = text.split_once('@').filter(|_| !text.contains(' '));
    parts.is_some_and(|(user, host)| !user.is_empty() && host.contains('.'))
}

/// How much of a value is looked at.
#[derive(Clone, Copy, PartialEq)]
enum Depth {
    Nothing,
    /// Numbers, and text that looks like an id.
    Ids,
    /// Also a few plain words.
    Names,
}

struct Check<'a> {
    sources: &'a Sources,
    tool: &'a str,
    required: Depth,
    optional: Depth,
    found: Vec<Invented>,
    /// Whether some value, at any depth, is not made up.
    has_true_value: bool,
}

impl Check<'_> {
    fn fields(&mut self, object: &Json<'_>, schema: &Value) {
        // Beside an amount that was given, a zero says that there is none of something else, such
        // as a starting speed.
        let number = |value: &Json<'_>| {
            if let Json::Number(digits) = value { digits.parse::<f64>().ok() } else { None }
        };
        let mut amounts = object.entries().iter().filter_map(|(_, value)| number(value));
        let takes_zero = !self.tool.is_empty()
            && amounts.any(|amount| amount > 1.0 && self.sources.has_number(amount));
        for (name, value) in
            object.entries().iter().filter(|(_, value)| !(takes_zero && number(value) == Some(0.0)))
        {
            let variants = || std::iter::once(schema).chain(list(schema, "anyOf"));
            let Some((owner, field)) =
                variants().find_map(|owner| Some((owner, owner["properties"].get(&**name)?)))
            else {
                continue;
            };
            let is_required = is_required(owner, name) && !is_nullable(field);
            if self.is_invented(value, name, field, is_required)
                || self.is_reused(object, name, value)
                || self.repeats_a_choice(object, name, value, owner)
            {
                self.found.push(Invented {
                    name: name.to_string(),
                    is_required,
                    may_be_worked_out: self.may_be_worked_out(name, value),
                    value: value.to_string(),
                });
            } else if !matches!(value, Json::Null | Json::Object(_)) {
                self.has_true_value = true;
            }
        }
    }

    fn may_be_worked_out(&self, name: &str, value: &Json<'_>) -> bool {
        match value {
            Json::Object(_) => false,
            Json::Number(digits) => {
                !wants_id(name)
                    && digits
                        .parse()
                        .is_ok_and(|number: f64| self.sources.may_lead_to(number.abs()))
            }
            Json::String(text) => {
                let is_placeholder =
                    words(text).next().is_none_or(|word| NO_VALUE.contains(&&*word));
                let is_serial = text.chars().all(char::is_numeric);
                !(wants_id(name) || is_placeholder || is_serial || is_address(text))
            }
            _ => true,
        }
    }

    /// Whether an id that the user gave once also stands in for a second argument, as for a gate
    /// and its flight.
    fn is_reused(&self, call: &Json<'_>, name: &str, value: &Json<'_>) -> bool {
        let Some(id) = value.as_str().filter(|_| !self.tool.is_empty()) else { return false };
        let is_id = id.starts_with(char::is_alphabetic)
            && id.contains(char::is_numeric)
            && !id.contains(' ');
        let mut earlier = call.entries().iter().take_while(|(other, _)| other != name);
        is_id && earlier.any(|(_, other)| other == value) && self.sources.count(id) == 1
    }

    /// Whether a word that the user said once, to pick from a list, also stands in for a required
    /// argument with no list, as "rush" does for both a priority and its job.
    fn repeats_a_choice(
        &self,
        call: &Json<'_>,
        name: &str,
        value: &Json<'_>,
        schema: &Value,
    ) -> bool {
        let Some(word) = value.as_str().filter(|_| !self.tool.is_empty()) else { return false };
        let has_list = |name: &str| schema["properties"][name].get("enum").is_some();
        is_required(schema, name)
            && !has_list(name)
            && call.entries().iter().any(|(other, picked)| picked == value && has_list(other))
            && self.sources.count(word) == 1
    }

    fn is_invented(
        &mut self,
        value: &Json<'_>,
        name: &str,
        field: &Value,
        is_required: bool,
    ) -> bool {
        let depth = if is_required { self.required } else { self.optional };
        let is_choice = std::iter::once(field)
            .chain(list(field, "anyOf"))
            .any(|variant| variant.get("enum").is_some());
        let is_default =
            field.get("default").is_some_and(|default| *default.to_string() == value.to_string());
        let described = || Sources::described_in(field);
        match value {
            Json::Array(items) => {
                let schema = std::iter::once(field)
                    .chain(list(field, "anyOf"))
                    .find_map(|list| list.get("items"));
                // Items are often worked out, such as the coefficients of a formula, so one that
                // occurs will do.
                let invented = items.iter().filter(|item| {
                    self.is_invented(item, name, schema.unwrap_or(field), is_required)
                });
                !items.is_empty() && invented.count() == items.len()
            }
            Json::Object(_) => {
                let mut inner =
                    Check { found: Vec::new(), has_true_value: false, required: depth, ..*self };
                inner.fields(value, field);
                if !is_required && !inner.has_true_value && !inner.found.is_empty() {
                    return true;
                }
                self.has_true_value |= inner.has_true_value;
                // Inside an optional object, a required field may be a judgement too.
                self.found.extend(
                    inner.found.into_iter().filter(|found| is_required || !found.is_required),
                );
                false
            }
            _ if depth == Depth::Nothing || is_default => false,
            // Asked how something was paid, a model picks `cash` sooner than leave it open.
            Json::String(choice) if is_choice && !is_required && depth == Depth::Names => {
                !words(&snake_case(choice)).any(|word| self.sources.has_word(&word))
            }
            _ if is_choice => false,
            Json::Number(digits) => {
                let number = digits.parse().unwrap_or(f64::NAN);
                let is_neutral =
                    !is_required && self.optional == Depth::Ids && (number == 0.0 || number == 1.0);
                let is_given =
                    self.sources.gives(name, number) || self.sources.names_code(digits, field);
                !is_neutral && !is_given && !described().has_number(number)
            }
            Json::String(text) => self.is_invented_text(text, name, depth, &described()),
            Json::Null | Json::Bool(_) => false,
        }
    }

    fn is_invented_text(&self, text: &str, name: &str, depth: Depth, described: &Sources) -> bool {
        let (pieces, own): (Vec<_>, Vec<_>) = (words(text).collect(), words(name).collect());
        let is_filler = |word: &String| FILLERS.contains(&&**word) || own.contains(word);
        let is_known = |word: &&String| {
            self.sources.has_word(word) || (described.has_word(word) && !is_filler(word))
        };
        let telling: Vec<_> = pieces.iter().filter(|word| !is_filler(word)).collect();
        let is_id = !text.contains(char::is_whitespace)
            && text.contains(|c: char| c.is_ascii_digit() || "/_@.".contains(c));
        if telling.is_empty() {
            // `A` or `+` can be meant, but nobody's order is called `order_id`.
            let is_symbol = matches!(text.chars().count(), 1 | 2)
                && self.sources.has_text(text)
                && pieces.iter().all(|word| word.len() == 1 || self.sources.has_word(word));
            let is_punctuation = pieces.is_empty() && !text.is_empty();
            return depth == Depth::Names && !is_symbol && !is_punctuation;
        }
        if is_address(text) {
            // A dictated address has its words apart.
            let is_dictated = self.sources.has_text(" dot ")
                && pieces.iter().all(|word| self.sources.has_word(word));
            return !self.sources.has_text(text) && !described.has_text(text) && !is_dictated;
        }
        // An id is copied, and not put together from the user's words, as `lost_card` is.
        // Nor is `inverter_serial` a serial, since it only says what the parameter is.
        let has_own_name = own.last().is_some_and(|last| pieces.last() == Some(last));
        let is_vague = text.contains('_') || pieces.first().is_some_and(is_filler);
        let is_placeholder = has_own_name && is_vague && depth == Depth::Names;
        if (wants_id(name) || is_placeholder) && !text.contains(char::is_numeric) {
            // A reference may be a few words, such as those on a payment.
            let most_words = if snake_case(name).ends_with("id") { 1 } else { LONGEST_NAME };
            let is_described = wants_id(name)
                && (text.split_whitespace().count() > most_words || self.sources.is_kind(text));
            return is_described || (!self.sources.has_text(text) && !described.has_text(text));
        }
        // "A laptop" is no laptop's tag.
        if wants_label(name) && depth == Depth::Names && self.sources.is_kind(text) {
            return true;
        }
        // A name is not put together, as `chat_spammer` is for someone who spams the chat.
        let is_joined = text.contains('_') && text.chars().all(|c| c.is_lowercase() || c == '_');
        if is_joined && depth == Depth::Names {
            return !self.sources.has_phrase(text) && !described.has_phrase(text);
        }
        // "A room" and "one of the rooms" do not name `room1`.
        let is_first_of_kind =
            matches!(&pieces[..], [word, number] if word.len() > 2 && number.parse() == Ok(1));
        if is_first_of_kind && !self.sources.names_first() {
            return true;
        }
        if is_id {
            let (digits, letters): (Vec<&String>, Vec<_>) =
                telling.iter().partition(|word| word.starts_with(char::is_numeric));
            // The `file` of `file.txt` only repeats the request to `delete_file`.
            let letters: Vec<_> = letters
                .into_iter()
                .filter(|word| words(self.tool).all(|own| own != **word))
                .collect();
            let known_letters = letters.iter().copied().filter(is_known).count();
            let has_digits =
                digits.iter().all(|word| is_known(word) || word.bytes().all(|digit| digit == b'0'));
            return !has_digits || (digits.is_empty() && known_letters * 2 < letters.len());
        }
        // Codes such as `USD` and `fr` are seldom spelt out by the user.
        let is_code = text.len() <= 2 || (text.len() <= 6 && !text.contains(char::is_lowercase));
        // A call may take a text that the model writes. An output's is about what it has read.
        let is_own_text = pieces.len() > LONGEST_NAME && !self.tool.is_empty();
        depth == Depth::Names
            && !is_own_text
            && !is_code
            && !self.sources.has_initials(&pieces)
            && !telling.into_iter().any(|word| is_known(&word))
    }
}
