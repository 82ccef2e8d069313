//! Tells JSON that is given as an answer from JSON that a sentence only mentions.

use super::parse::Json;

/// How far around a value its sentence is read.
const NEAR: usize = 200;
const NEGATIONS: [&str; 9] = ["no", "not", "none", "nothing", "never", "cannot", "unable", "without", "failed"];

/// Whether brackets inside a line are more likely a checkbox, a placeholder or a citation.
pub(super) fn is_punctuation(value: &Json<'_>, before: &str, after: &str) -> bool {
    let is_slight = match value {
        Json::Array(items) => matches!(items[..], [] | [Json::Number(_)]),
        _ => value.entries().is_empty(),
    };
    let is_set_off = begins_line(before) || (is_introduced(before) && !introduces_sources(before));
    is_slight && !(is_set_off && ends_line(after))
}

pub(super) fn stands_alone(value: &Json<'_>, before: &str, after: &str) -> bool {
    if begins_line(before) && ends_line(after) {
        return true;
    }
    // Keys show that a value has the answer's form. A list of plain values may be anything.
    let has_keys = match value {
        Json::Array(items) => items.iter().any(|item| matches!(item, Json::Object(_))),
        _ => true,
    };
    (has_keys || is_introduced(before)) && !is_denied(before)
}

/// The word before the colon or equals sign that `before` ends with.
pub(super) fn key_before(before: &str) -> Option<&str> {
    let key = near_end(before).trim_end().strip_suffix([':', '='])?.trim_end_matches(|c| !is_in_word(c));
    key.rsplit(|c| !is_in_word(c)).next()
}

/// The length of what starts like an object, with a key and its colon, though it is no JSON.
pub(super) fn broken_object(text: &str) -> Option<usize> {
    let inside = text.strip_prefix('{')?;
    let start = &inside[..inside.floor_char_boundary(NEAR)];
    let (key, rest) = start.split_at(start.find([':', '=', '\u{ff1a}', '{', '}', '['])?);
    (key.split_whitespace().count() <= 3 && !rest.starts_with(['{', '}', '['])).then(|| bracketed(text))
}

/// The length up to the bracket that closes the first one, or else of all the text.
pub(super) fn bracketed(text: &str) -> usize {
    let mut depth = 0;
    let closes = |byte: u8| {
        depth += i64::from(b"{[".contains(&byte)) - i64::from(b"}]".contains(&byte));
        depth == 0
    };
    text.bytes().position(closes).map_or(text.len(), |end| end + 1)
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn near_end(text: &str) -> &str {
    &text[text.floor_char_boundary(text.len().saturating_sub(NEAR))..]
}

fn begins_line(before: &str) -> bool {
    let before = near_end(before).trim_end_matches([' ', '\t']);
    before.is_empty() || before.ends_with(['\n', '>']) || before.ends_with("```") || before.ends_with("```json")
}

fn ends_line(after: &str) -> bool {
    let after = after.trim_start_matches([' ', '\t', '`', '*', '.']);
    after.is_empty() || after.starts_with(['\n', '\r', '<'])
}

fn is_introduced(before: &str) -> bool {
    near_end(before).trim_end_matches([' ', '\n', '`', '*']).ends_with([':', '\u{ff1a}'])
}

fn introduces_sources(before: &str) -> bool {
    let heading = key_before(before).unwrap_or_default().to_lowercase();
    ["source", "reference", "note", "footnote", "citation", "see"].contains(&heading.trim_end_matches('s'))
}

/// Whether the clause that leads up to a value says no, as in `I found no matches for: ["x"]`.
fn is_denied(before: &str) -> bool {
    let clause = near_end(before).rsplit(['.', '!', '?', ',', ';', '\n']).next().unwrap_or_default().to_lowercase();
    let mut words = clause.split(|c| !is_in_word(c));
    clause.contains("n't") || clause.contains("n\u{2019}t") || words.any(|word| NEGATIONS.contains(&word))
}
