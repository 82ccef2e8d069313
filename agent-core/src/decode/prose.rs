//! Tells JSON that is given as an answer from JSON that a sentence only mentions.

use super::parse::Json;

/// How far around a value its sentence is read.
const NEAR: usize = 200;
const NEGATIONS: [&str; 8] =
    ["no", "not", "none", "nothing", "never", "cannot", "unable", "failed"];

/// Whether brackets inside a line are more likely a checkbox, a placeholder or a citation.
pub(super) fn is_punctuation(value: &Json<'_>, before: &str, after: &str) -> bool {
    let is_slight = match value {
        Json::Array(items) => matches!(items[..], [] | [Json::Number(_)]),
        _ => value.entries().is_empty(),
    };
    let is_set_off = (begins_line(before) || is_introduced(before)) && ends_line(after);
    (is_slight && !is_set_off) || (matches!(value, Json::Array(_)) && introduces_sources(before))
}

pub(super) fn stands_alone(value: &Json<'_>, before: &str, after: &str) -> bool {
    if begins_line(before) && ends_line(after) {
        let before =
            near_end(before).trim_end().trim_end_matches("json").trim_end_matches('`').trim_end();
        return !(is_introduced(before) && has_denial(last_clause(before)));
    }
    // Keys show that a value has the answer's form. A list of plain values may be anything.
    let has_keys = match value {
        Json::Array(items) => items.iter().any(|item| matches!(item, Json::Object(_))),
        _ => true,
    };
    let rest_of_sentence =
        after[..after.floor_char_boundary(NEAR)].split(['.', '!', '?', '\n']).next();
    let is_denied = has_denial(last_clause(before)) || rest_of_sentence.is_some_and(has_denial);
    (has_keys || is_introduced(before)) && !is_denied && !has_given_up(before)
}

/// The word before the colon or equals sign that `before` ends with.
pub(super) fn key_before(before: &str) -> Option<&str> {
    let key = near_end(before)
        .trim_end_matches([' ', '\t', '\r', '\n', '-'])
        .strip_suffix([':', '='])?
        .trim_end_matches(|c| !is_in_word(c));
    key.rsplit(|c| !is_in_word(c)).next()
}

/// The length of what starts like an object, with a key and its colon, though it is no JSON.
pub(super) fn broken_object(text: &str) -> Option<usize> {
    let inside = text.strip_prefix('{')?;
    let start = &inside[..inside.floor_char_boundary(NEAR)];
    let (key, rest) = start.split_at(start.find([':', '=', '\u{ff1a}', '{', '}', '['])?);
    (key.split_whitespace().count() <= 3 && !rest.starts_with(['{', '}', '[']))
        .then(|| bracketed(text))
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
    let follows_tag = before.ends_with('>') && !before.ends_with("<code>");
    before.is_empty()
        || before.ends_with('\n')
        || follows_tag
        || before.ends_with("```")
        || before.ends_with("```json")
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
    ["source", "reference", "note", "footnote", "citation", "see"]
        .contains(&heading.trim_end_matches('s'))
}

/// The clause that leads up to a value, without any reason before it: in `None is left, so: {…}`
/// nothing is denied.
fn last_clause(before: &str) -> &str {
    let clause =
        near_end(before).rsplit(['.', '!', '?', ',', ';', '\n']).next().unwrap_or_default();
    clause.rsplit(" so ").next().unwrap_or_default()
}

pub(super) fn has_denial(text: &str) -> bool {
    let text = text.to_lowercase().replace("no problem", "");
    let mut words = text.split(|c| !is_in_word(c));
    text.contains("n't")
        || text.contains("n\u{2019}t")
        || words.any(|word| NEGATIONS.contains(&word))
}

/// After this, JSON inside a sentence is an example of what the answer would be.
fn has_given_up(before: &str) -> bool {
    let before = near_end(before).to_lowercase().replace('\u{2019}', "'");
    ["i cannot", "i can't", "i could not", "i couldn't", "unable to"]
        .iter()
        .any(|words| before.contains(words))
}
