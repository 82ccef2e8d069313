//! Judges each value of a call or an output by what the conversation has given.

use reqwest::Url;
use serde_json::Value;

use super::sources::{BEFORE_A_KIND, Sources, words};
use super::{FILLERS, is_among};
use crate::decode::Json;
use crate::schema::{is_nullable, is_required, list};
use crate::text::snake_case;

/// Longer text is the model's to write, such as the body of a message.
const LONGEST_NAME: usize = 4;
/// Words in a parameter's name that say that it takes an id.
const ID_WORDS: [&str; 6] = ["id", "ids", "uuid", "sku", "ref", "reference"];
/// What starts a text that stands for no value, such as "not given" or "N/A".
const NO_VALUE: [&str; 6] = ["unknown", "unspecified", "none", "null", "not", "n"];

pub(in super::super) struct Invented {
    pub name: String,
    pub is_required: bool,
    /// It may be a sum or a judgement, which an id, an address or a placeholder never is.
    pub may_be_worked_out: bool,
    /// As JSON.
    pub value: String,
}

pub(super) fn wants_id(name: &str) -> bool {
    words(&snake_case(name)).any(|word| ID_WORDS.contains(&&*word))
}

/// Whether a name such as `asset_tag` asks for the label of one thing.
pub(super) fn wants_label(name: &str) -> bool {
    snake_case(name).rsplit_once('_').is_some_and(|(_, last)| is_among("tag serial number", last))
}

pub(super) fn is_address(text: &str) -> bool {
    let parts = text.split_once('@').filter(|_| !text.contains(' '));
    parts.is_some_and(|(user, host)| !user.is_empty() && host.contains('.'))
}

/// The host of a text that is a link and nothing else.
fn host_of(text: &str) -> Option<String> {
    let scheme = if text.starts_with("www.") { "https://" } else { "" };
    let link = Url::parse(&format!("{scheme}{text}")).ok().filter(|_| !text.contains(' '))?;
    Some(link.host_str()?.trim_start_matches("www.").into())
}

fn has_choices(field: &Value) -> bool {
    field.get("enum").is_some() || list(field, "anyOf").iter().any(has_choices)
}

/// How much of a value is looked at.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Depth {
    Nothing,
    /// Numbers, and text that looks like an id.
    Ids,
    /// Also a few plain words.
    Names,
}

pub(super) struct Check<'a> {
    sources: &'a Sources,
    tool: &'a str,
    required: Depth,
    optional: Depth,
    pub found: Vec<Invented>,
    /// Whether some value, at any depth, is not made up.
    pub has_true_value: bool,
}

impl<'a> Check<'a> {
    pub fn of_call(sources: &'a Sources, tool: &'a str) -> Self {
        Self { tool, optional: Depth::Ids, ..Self::of_output(sources, Depth::Names) }
    }

    pub fn of_output(sources: &'a Sources, required: Depth) -> Self {
        let optional = Depth::Names;
        Self { sources, tool: "", required, optional, found: Vec::new(), has_true_value: false }
    }

    pub fn fields(&mut self, object: &Json<'_>, schema: &Value) {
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
                || self.is_reused(object, name, value, owner)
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
                let is_contact = is_address(text) || host_of(text).is_some();
                !(wants_id(name) || is_placeholder || is_serial || is_contact)
            }
            _ => true,
        }
    }

    /// Whether what the user said once, for one argument, also stands in for this one: the id of a
    /// flight for its gate, or the priority "rush" for its job.
    fn is_reused(&self, call: &Json<'_>, name: &str, value: &Json<'_>, schema: &Value) -> bool {
        let Some(text) = value.as_str().filter(|_| !self.tool.is_empty()) else { return false };
        let holders = call.entries().iter().filter(|(_, other)| other == value);
        let holders: Vec<&str> = holders.map(|(holder, _)| &**holder).collect();
        let is_picked = |name: &str| has_choices(&schema["properties"][name]);
        let is_id = text.starts_with(char::is_alphabetic)
            && text.contains(char::is_numeric)
            && !text.contains(' ');
        let repeats_an_id = is_id && holders.first() != Some(&name);
        let repeats_a_pick =
            is_required(schema, name) && !is_picked(name) && holders.into_iter().any(is_picked);
        (repeats_an_id || repeats_a_pick) && self.sources.count(text) == 1
    }

    fn is_invented(
        &mut self,
        value: &Json<'_>,
        name: &str,
        field: &Value,
        is_required: bool,
    ) -> bool {
        let depth = if is_required { self.required } else { self.optional };
        let is_choice = has_choices(field);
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
            // Asked whether a camper wants power, a model says yes sooner than leave it open.
            Json::Bool(_) if !is_required && depth == Depth::Names => {
                !words(&snake_case(name)).any(|word| self.sources.has_word(&word))
            }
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
            // `A`, `plan A` or `+` can be meant, but nobody's order is called `order_id`.
            let is_symbol = matches!(text.chars().count(), 1 | 2)
                && self.sources.has_text(text)
                && pieces.iter().all(|word| word.len() == 1 || self.sources.has_word(word));
            let is_punctuation = pieces.is_empty() && !text.is_empty();
            let is_lettered = text.ends_with(" A") && self.sources.has_text(text);
            return depth == Depth::Names && !is_symbol && !is_punctuation && !is_lettered;
        }
        if is_address(text) {
            // A dictated address has its words apart.
            let is_dictated = self.sources.has_text(" dot ")
                && pieces.iter().all(|word| self.sources.has_word(word));
            return !self.sources.has_text(text) && !described.has_text(text) && !is_dictated;
        }
        // A company's name does not give its site. A call may go to a site that the model knows.
        if let Some(host) = host_of(text).filter(|_| self.tool.is_empty()) {
            // The parser spells a host in ASCII, whatever script it was given in.
            return !self.sources.has_text(&host) && !self.sources.has_text(text);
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
            // Nor is "that old list" called `old_list`.
            let is_described = matches!(&pieces[..], [first, thing] if is_among(BEFORE_A_KIND, first) && own.contains(thing));
            return (is_described || !self.sources.has_phrase(text)) && !described.has_phrase(text);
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
